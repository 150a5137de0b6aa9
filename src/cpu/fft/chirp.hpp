#pragma once

#include <complex>
#include <vector>

#include "cpu/instruction_set.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::cpu::fft {

/// Bluestein's method: multiply by a chirp, convolve with its conjugate, and multiply again.
template <class T>
struct Chirp {
  /// It gives the first `bins` bins, for which `padded` must be at least length + bins - 1. With
  /// both tables conjugated, it takes those bins to all the samples.
  Chirp(InstructionSet set, Index length, Index bins, Index padded);

  /// exp(-pi i j^2 / length)
  std::vector<std::complex<T>> samples;
  /// The transform of the conjugate for j from 1 - length to bins - 1, divided by `padded`.
  std::vector<std::complex<T>> spectrum;
};

}  // namespace lagwise::cpu::fft
