// Between complex samples and a plane of real parts with one of imaginary parts.
#pragma once

#include "cpu/instruction_set.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::cpu {

template <class T>
struct ComplexMoves {
  void (*split)(const T* samples, Index count, T* real, T* imag);
  void (*join)(const T* real, const T* imag, Index count, T* samples);
};

template <class T>
ComplexMoves<T> complex_moves(InstructionSet set);

}  // namespace lagwise::cpu
