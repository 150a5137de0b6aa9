// Vector loops that only row with row needs: for complex samples, and for a few lags.
#pragma once

#include <complex>

#include "cpu/instruction_set.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::cpu {

template <class T>
struct SampleRoutines {
  /// Complex samples to a plane of real parts with one of imaginary parts, and back.
  void (*split)(const T* samples, Index count, T* real, T* imag);
  void (*join)(const T* real, const T* imag, Index count, T* samples);
  /// The sum of conj(taps[j]) samples[j], for real samples and for complex ones.
  std::complex<T> (*dot[2])(const T* samples, const T* taps, Index count);
};

template <class T>
SampleRoutines<T> sample_routines(InstructionSet set);

}  // namespace lagwise::cpu
