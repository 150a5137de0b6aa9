#pragma once

#include <complex>
#include <vector>

#include "cpu/instruction_set.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::cpu::fft {

/// Bluestein's method: multiply by a chirp, convolve with its conjugate, and multiply again.
template <class T>
struct Chirp {
  Chirp(InstructionSet set, Index length, Index padded);

  /// exp(-pi i j^2 / length)
  std::vector<std::complex<T>> samples;
  /// The transform of the conjugate at the padded length, divided by that length.
  std::vector<std::complex<T>> spectrum;
};

}  // namespace lagwise::cpu::fft
