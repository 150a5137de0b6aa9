// miniSEED's compressed differences. This header needs no Highway.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "cpu/instruction_set.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::cpu {

/// `decode_steim` may write this many values past the last sample.
inline constexpr Index kSteimSlack = 128;
inline constexpr Index kSteimFrameBytes = 64;

enum class SteimResult { sound, too_few_samples, unknown_code, wrong_last_sample };

/// The most samples that the frames of Steim-1 or Steim-2 can hold.
constexpr Index steim_capacity(int level, Index bytes) {
  return bytes < kSteimFrameBytes ? 0 : (bytes / kSteimFrameBytes * 15 - 2) * (level == 1 ? 4 : 7);
}

/// Decodes `count` samples, from 1 up to the capacity, and checks the last against the stored one.
SteimResult decode_steim(int level, std::span<const std::byte> frames, std::endian order,
                         Index count, std::int32_t* samples,
                         InstructionSet set = default_instruction_set());

}  // namespace lagwise::cpu
