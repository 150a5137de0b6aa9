// Batches of real or complex numbers, and how far apart two of them are.
#pragma once

#include <cmath>
#include <complex>
#include <limits>
#include <vector>

#include "lagwise/fft.hpp"
#include "support/bits.hpp"
#include "support/devices.hpp"
#include "support/signals.hpp"

namespace lagwise::test {

template <class Element>
using RealOf = decltype(std::abs(Element()));

/// A row-major batch. It starts as NaN, so an element that is never written shows.
template <class Element, int Rank>
struct Batch {
  explicit Batch(const Shape<Rank>& size) : shape(size), values(size.size(), Element(NAN)) {}
  Batch(const Shape<Rank>& size, std::uint64_t seed) : Batch(size) {
    Random random(seed);
    for (Element& value : values) {
      value = static_cast<RealOf<Element>>(random.uniform());
      if constexpr (!std::is_floating_point_v<Element>) value.imag(random.uniform());
    }
  }

  View<Element, Rank> view() { return {values, shape}; }
  View<const Element, Rank> view() const { return {values, shape}; }

  Shape<Rank> shape;
  std::vector<Element> values;
};

/// The L2 distance over the L2 norm of `expected`, in units of the type's epsilon.
template <class Element>
double error_in_eps(const std::vector<Element>& actual, const std::vector<Element>& expected) {
  double distance = 0;
  double norm = std::numeric_limits<double>::min();
  for (std::size_t i = 0; i < expected.size(); ++i) {
    distance += std::norm(std::complex<double>(actual.at(i) - expected[i]));
    norm += std::norm(std::complex<double>(expected[i]));
  }
  return std::sqrt(distance / norm) / std::numeric_limits<RealOf<Element>>::epsilon();
}

/// The documented bound on that error. cuFFT's twiddles are less exact than ours.
inline double error_bound(const Device& device) { return device.memory().is_host() ? 4 : 16; }

template <class Signal, class T, int Rank>
Shape<Rank + 1> spectra_shape(const Fft<T, Rank>& fft, Index items) {
  return std::is_floating_point_v<Signal> ? fft.half_spectrum_shape(items)
                                          : fft.spectrum_shape(items);
}

template <class Signal, class T, int Rank>
auto spectra_of(const Fft<T, Rank>& fft, const Batch<Signal, Rank + 1>& signals) {
  Batch<std::complex<T>, Rank + 1> spectra(spectra_shape<Signal>(fft, signals.shape[0]));
  fft.forward(signals.view(), spectra.view());
  return spectra;
}

template <class Signal, class T, int Rank>
auto signals_of(const Fft<T, Rank>& fft, const Batch<std::complex<T>, Rank + 1>& spectra,
                const Shape<Rank + 1>& shape) {
  Batch<Signal, Rank + 1> signals(shape);
  fft.inverse(spectra.view(), signals.view());
  return signals;
}

inline std::vector<std::string> fft_devices() {
  std::vector<std::string> names = instruction_sets();
  for (const std::string& gpu : gpus()) names.push_back(gpu);
  return names;
}

}  // namespace lagwise::test
