#pragma once

#include <memory>

#include "core/rows/engine.hpp"
#include "cpu/instruction_set.hpp"

namespace lagwise::cpu {

template <class T>
std::unique_ptr<detail::RowEngine<T>> make_row_engine(InstructionSet set);

}  // namespace lagwise::cpu
