#include "steps/spectrum.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/prediction/signal.hpp"
#include "survey/peak.hpp"

namespace lagwise::steps {

Index points_for(Index samples) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(std::max<Index>(samples, 2))));
}

const Fft<double>& Transforms::of(Index points) const {
  const std::lock_guard lock(mutex_);
  return plans_.try_emplace(points, Device::cpu(1), Shape<1>{points}).first->second;
}

Spectrum Transforms::forward(std::span<const double> signal, Index points) const {
  Spectrum spectrum(points / 2 + 1);
  of(points).forward(View<const double, 2>(signal, {1, std::ssize(signal)}),
                     View<Complex, 2>(spectrum, {1, std::ssize(spectrum)}));
  return spectrum;
}

std::vector<double> Transforms::inverse(const Spectrum& spectrum, Index samples) const {
  std::vector<double> signal(samples);
  of(2 * (std::ssize(spectrum) - 1))
      .inverse(View<const Complex, 2>(spectrum, {1, std::ssize(spectrum)}),
               View<double, 2>(signal, {1, samples}));
  return signal;
}

std::vector<double> Transforms::convolve(std::span<const double> one,
                                         std::span<const double> other) const {
  const Index samples = std::ssize(one) + std::ssize(other) - 1;
  Spectrum product = forward(one, points_for(samples));
  std::ranges::transform(product, forward(other, points_for(samples)), product.begin(), times);
  return inverse(product, samples);
}

Complex fourier_sum(std::span<const double> signal, double cycles_per_sample) {
  const Complex step = std::polar(1.0, -2 * std::numbers::pi * cycles_per_sample);
  Complex sum;
  for (Index t = std::ssize(signal) - 1; t >= 0; --t) sum = times(sum, step) + signal[t];
  return sum;
}

void check_convolution(std::span<const double> one, std::span<const double> other,
                       std::span<const double> result, Judge& judge) {
  const double bound = 1e-12 * survey::peak_of(one) * std::sqrt(one.size() * energy_of(other));
  for (const Index t : choose_outputs(result, 0)) {
    double sum = 0;
    for (Index j = std::max<Index>(t + 1 - std::ssize(one), 0); j <= t && j < std::ssize(other);
         ++j) {
      sum += other[j] * one[t - j];
    }
    judge("tap", t + 1, std::abs(sum - result[t]), bound);
  }
}

std::vector<double> normalised(std::span<const double> signal) {
  const double scale = detail::scale_for(survey::peak_of(signal));
  std::vector<double> result(signal.begin(), signal.end());
  for (double& sample : result) sample *= scale;
  return result;
}

double norm_of(std::span<const double> signal) {
  return std::sqrt(energy_of(normalised(signal))) / detail::scale_for(survey::peak_of(signal));
}

double energy_of(std::span<const double> signal) {
  return std::transform_reduce(signal.begin(), signal.end(), signal.begin(), 0.0);
}

}  // namespace lagwise::steps
