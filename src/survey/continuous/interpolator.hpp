// Values between samples, by a sinc under a Kaiser window.
#pragma once

#include <array>
#include <span>

#include "lagwise/shape.hpp"

namespace lagwise::survey {

/// It takes this many samples before and after. Up to 0.8 of the Nyquist frequency it errs by less
/// than 1e-4.
inline constexpr Index kInterpolationReach = 16;

template <class T>
class Interpolator {
 public:
  /// results[k] is the signal at `fraction` of a sample after samples[k + kInterpolationReach].
  void operator()(std::span<const T> samples, double fraction, std::span<T> results);

 private:
  double fraction_ = 0;
  std::array<T, 2 * kInterpolationReach> taps_{};
};

}  // namespace lagwise::survey
