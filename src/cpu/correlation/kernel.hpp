// Spreads a batch over threads.
#pragma once

#include "cpu/correlation/row_worker.hpp"

namespace lagwise::cpu {

/// Waking a thread takes about this long, so no thread gets less work.
inline constexpr double kGrainNanoseconds = 20e3;

template <class T>
std::unique_ptr<detail::CorrelationKernel<T>> make_kernel(RowProgram<T> program);

}  // namespace lagwise::cpu
