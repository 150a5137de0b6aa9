// Which of the compiled copies of the vector code runs. This header needs no Highway.
#pragma once

#include <string>
#include <vector>

namespace lagwise::cpu {

enum class InstructionSet { avx512, avx2, sse4, neon };

/// "avx512", "avx2", "sse4" or "neon".
std::string name_of(InstructionSet set);

/// Those that this processor runs, best first. Throws if there is none.
const std::vector<InstructionSet>& supported_instruction_sets();

/// The best one, or the one that the environment variable LAGWISE_ISA names.
InstructionSet default_instruction_set();

}  // namespace lagwise::cpu
