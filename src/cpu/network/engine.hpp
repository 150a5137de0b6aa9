#pragma once

#include <memory>

#include "core/network/engine.hpp"
#include "cpu/instruction_set.hpp"

namespace lagwise::cpu {

template <class T>
std::unique_ptr<detail::NetworkEngine<T>> make_network_engine(InstructionSet set);

}  // namespace lagwise::cpu
