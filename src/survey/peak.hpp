#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace lagwise::survey {

/// The largest magnitude, if none is a NaN.
inline double peak_of(std::span<const double> samples) {
  return std::transform_reduce(
      samples.begin(), samples.end(), 0.0, [](double a, double b) { return std::max(a, b); },
      [](double sample) { return std::abs(sample); });
}

}  // namespace lagwise::survey
