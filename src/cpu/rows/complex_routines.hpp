// Vector loops along a row of complex samples.
#pragma once

#include <complex>

#include "cpu/instruction_set.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::cpu {

template <class T>
struct ComplexRoutines {
  /// To a plane of real parts with one of imaginary parts, and back.
  void (*split)(const T* samples, Index count, T* real, T* imag);
  void (*join)(const T* real, const T* imag, Index count, T* samples);
  /// The sum of conj(taps[j]) samples[j].
  std::complex<T> (*dot)(const T* samples, const T* taps, Index count);
};

template <class T>
ComplexRoutines<T> complex_routines(InstructionSet set);

}  // namespace lagwise::cpu
