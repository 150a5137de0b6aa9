#pragma once

#include <memory>

#include "core/network/engine.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {

template <class T>
std::unique_ptr<detail::NetworkEngine<T>> make_network_engine(const Card& card);

}  // namespace lagwise::cuda
