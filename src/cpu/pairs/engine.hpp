#pragma once

#include <memory>

#include "core/pairs/engine.hpp"
#include "cpu/instruction_set.hpp"

namespace lagwise::cpu {

template <class T>
std::unique_ptr<detail::PairEngine<T>> make_pair_engine(InstructionSet set);

}  // namespace lagwise::cpu
