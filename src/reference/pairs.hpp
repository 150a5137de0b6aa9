#pragma once

#include "core/pairs/engine.hpp"

namespace lagwise::reference {

template <class T>
std::unique_ptr<detail::PairEngine<T>> make_pair_engine();

}  // namespace lagwise::reference
