#pragma once

#include <memory>

#include "core/rows/engine.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {

template <class T>
std::unique_ptr<detail::RowEngine<T>> make_row_engine(const Card& card);

}  // namespace lagwise::cuda
