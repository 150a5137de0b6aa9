// What each fuzzer does with one input. A broken promise throws std::logic_error.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace lagwise::fuzz {

/// `type` is a format's name, or "text". The input is a file. For SEG-Y and SU, two more bytes
/// choose the reader's overrides: zeros for none.
void check_reader(std::string_view type, std::string_view input);
/// The input chooses calls and their arguments, and a zero never spoils one.
void check_c_api(std::string_view input);

/// Whether the operator new of small_heap.cpp refuses large blocks. libFuzzer itself needs some.
inline bool heap_is_small = false;

inline void require(bool holds, std::string_view promise) {
  if (!holds) throw std::logic_error("broken promise: " + std::string(promise));
}

}  // namespace lagwise::fuzz
