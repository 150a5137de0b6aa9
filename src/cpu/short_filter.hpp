// A short filter whose taps change from trace to trace. This header needs no Highway.
#pragma once

#include <span>

#include "cpu/instruction_set.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::cpu {

inline constexpr int kShortFilterTaps = 32;

/// results[k] = sum over j of taps[j] samples[k + j]. The samples must reach as far as that needs.
template <class T>
void apply_short_filter(const T* samples, const T* taps, std::span<T> results,
                        InstructionSet set = default_instruction_set());

}  // namespace lagwise::cpu
