#pragma once

#include <span>

#include "cpu/sample_codec.hpp"

namespace lagwise::formats {

template <class T>
bool all_finite(std::span<T> samples) {
  static const cpu::InstructionSet set = cpu::default_instruction_set();
  return cpu::all_finite(samples, set);
}

}  // namespace lagwise::formats
