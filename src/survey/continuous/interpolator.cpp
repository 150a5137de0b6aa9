#include "survey/continuous/interpolator.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/short_filter.hpp"

namespace lagwise::survey {
namespace {

using Taps = std::array<double, 2 * kInterpolationReach>;

// Receiver gathers need new taps for every trace, so I0 is summed for all the taps at once.
Taps windowed_sinc(double fraction) {
  constexpr double kBeta = 9.6;
  constexpr int kTerms = 20;
  Taps distances;
  Taps squares;
  for (Index j = 0; j < std::ssize(distances); ++j) {
    distances[j] = j + 1 - kInterpolationReach - fraction;
    const double place = distances[j] / kInterpolationReach;
    squares[j] = kBeta * kBeta / 4 * (1 - place * place);
  }
  Taps taps{};
  for (int term = kTerms; term > 0; --term) {
    const double factor = 1.0 / (term * term);
    for (std::size_t j = 0; j < taps.size(); ++j) taps[j] = 1 + taps[j] * (squares[j] * factor);
  }
  // The sines differ only in sign, and a sum of 1 keeps a constant as it is.
  double sum = 0;
  for (std::size_t j = 0; j < taps.size(); ++j) {
    taps[j] /= j % 2 == 0 ? distances[j] : -distances[j];
    sum += taps[j];
  }
  for (double& tap : taps) tap /= sum;
  return taps;
}

}  // namespace

template <class T>
void Interpolator<T>::operator()(std::span<const T> samples, double fraction,
                                 std::span<T> results) {
  if (fraction == 0) {
    std::ranges::copy(samples.subspan(kInterpolationReach, results.size()), results.begin());
    return;
  }
  if (fraction != fraction_) std::ranges::copy(windowed_sinc(fraction), taps_.begin());
  fraction_ = fraction;
  static_assert(2 * kInterpolationReach == cpu::kShortFilterTaps);
  cpu::apply_short_filter<T>(&samples[1], taps_.data(), results);
}

template class Interpolator<float>;
template class Interpolator<double>;

}  // namespace lagwise::survey
