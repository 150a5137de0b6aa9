#include "cpu/highway.hpp"

#include <cstdlib>

#include "core/fail.hpp"

namespace lagwise::cpu {
namespace {

std::vector<InstructionSet> detect() {
#if HWY_ARCH_X86
  // Highway's own test also asks for AES, which no kernel uses and some processors lack.
  __builtin_cpu_init();
  const bool sse4 = __builtin_cpu_supports("sse4.2");
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  std::vector<InstructionSet> sets;
  if (avx512 && avx2 && (HWY_TARGETS & HWY_AVX3) != 0) sets.push_back(InstructionSet::avx512);
  if (avx2 && (HWY_TARGETS & HWY_AVX2) != 0) sets.push_back(InstructionSet::avx2);
  if (sse4 && (HWY_TARGETS & HWY_SSE4) != 0) sets.push_back(InstructionSet::sse4);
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
