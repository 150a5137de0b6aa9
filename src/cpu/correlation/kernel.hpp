// Spreads a batch over threads.
#pragma once

#include "cpu/correlation/row_worker.hpp"

namespace lagwise::cpu {

template <class T>
std::unique_ptr<detail::CorrelationKernel<T>> make_kernel(RowProgram<T> program);

}  // namespace lagwise::cpu
