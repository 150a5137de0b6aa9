#pragma once

#include <memory>

#include "core/pairs/engine.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {

template <class T>
std::unique_ptr<detail::PairEngine<T>> make_pair_engine(const Card& card);

}  // namespace lagwise::cuda
