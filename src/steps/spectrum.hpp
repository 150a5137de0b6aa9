// Spectra in float64, for the design of filters.
#pragma once

#include <complex>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "lagwise/fft.hpp"
#include "steps/spot_check.hpp"

namespace lagwise::steps {

using Complex = std::complex<double>;
/// Of a real signal: the bins from 0 Hz to the Nyquist frequency.
using Spectrum = std::vector<Complex>;

/// The first power of two that is at least `samples`.
Index points_for(Index samples);

/// Keeps the plans that it has made. Any threads may use it at once.
class Transforms {
 public:
  const Fft<double>& of(Index points) const;

  Spectrum forward(std::span<const double> signal, Index points) const;
  /// The first `samples` of the signal.
  std::vector<double> inverse(const Spectrum& spectrum, Index samples) const;
  std::vector<double> convolve(std::span<const double> one, std::span<const double> other) const;

 private:
  mutable std::mutex mutex_;
  mutable std::map<Index, Fft<double>> plans_;
};

/// The sum of signal[t] exp(-2 pi i cycles t), with no transform: a reference for one bin.
Complex fourier_sum(std::span<const double> signal, double cycles_per_sample);

/// Compares a few samples of a convolution with their defining sums.
void check_convolution(std::span<const double> one, std::span<const double> other,
                       std::span<const double> result, Judge& judge);

double energy_of(std::span<const double> signal);
/// At any amplitude, without overflow.
double norm_of(std::span<const double> signal);
/// Scaled by a power of two to a peak near 1, so that its squares are in range.
std::vector<double> normalised(std::span<const double> signal);

/// The product, without the operator's care for infinities, which is slow.
inline Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

}  // namespace lagwise::steps
