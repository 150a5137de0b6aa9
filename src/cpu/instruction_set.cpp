#include "cpu/highway.hpp"

#include <hwy/targets.h>

#include <cstdlib>

#include "core/fail.hpp"

namespace lagwise::cpu {
namespace {

std::vector<InstructionSet> detect() {
#if HWY_ARCH_X86
  const std::int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
  std::vector<InstructionSet> sets;
  if ((targets & HWY_AVX3) != 0) sets.push_back(InstructionSet::avx512);
  if ((targets & HWY_AVX2) != 0) sets.push_back(InstructionSet::avx2);
  if ((targets & HWY_SSE4) != 0) sets.push_back(InstructionSet::sse4);
  if (sets.empty()) {
    fail(ErrorCode::device_unavailable,
         "this processor lacks SSE4; in a virtual machine, pass the host's CPU type through");
  }
  return sets;
#else
  return {InstructionSet::neon};
#endif
}

}  // namespace

std::string name_of(InstructionSet set) {
  constexpr const char* kNames[] = {"avx512", "avx2", "sse4", "neon"};
  return kNames[static_cast<int>(set)];
}

const std::vector<InstructionSet>& supported_instruction_sets() {
  static const std::vector<InstructionSet> sets = detect();
  return sets;
}

InstructionSet default_instruction_set() {
  const char* wanted = std::getenv("LAGWISE_ISA");
  if (wanted == nullptr || *wanted == '\0') return supported_instruction_sets().front();
  std::string names;
  for (const InstructionSet set : supported_instruction_sets()) {
    if (name_of(set) == wanted) return set;
    names += " " + name_of(set);
  }
  fail(ErrorCode::device_unavailable, "LAGWISE_ISA is \"{}\", but this processor runs only:{}",
       wanted, names);
}

}  // namespace lagwise::cpu
