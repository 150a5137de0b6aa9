#pragma once

#include <memory>

#include "core/backend.hpp"
#include "cpu/instruction_set.hpp"

namespace lagwise::cpu {

std::shared_ptr<detail::Backend> backend(InstructionSet set = default_instruction_set());

}  // namespace lagwise::cpu
