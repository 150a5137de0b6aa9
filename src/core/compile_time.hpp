// Indices and angles that are known when compiling, for the unrolled butterflies of all back ends.
#pragma once

#include <type_traits>

#include "lagwise/shape.hpp"

namespace lagwise::detail {

template <int I>
using Int = std::integral_constant<int, I>;

/// cos(2 pi k / n), right to the last bit or so. std::cos is not constexpr in C++20.
LAGWISE_HOST_DEVICE constexpr double cos_turns(int k, int n) {
  k = (k % n + n) % n;
  if (2 * k > n) k = n - k;
  if (4 * k > n) return -cos_turns(n - 2 * k, 2 * n);
  // Whichever of the two series has the smaller angle, summed from its smallest term.
  const bool by_sine = 8 * k > n;
  const double x = 1.5707963267948966 * (by_sine ? n - 4 * k : 4 * k) / n;
  double sum = 1;
  for (int i = by_sine ? 25 : 24; i >= 2; i -= 2) sum = 1 - sum * x * x / (i * (i - 1));
  return by_sine ? x * sum : sum;
}

LAGWISE_HOST_DEVICE constexpr double sin_turns(int k, int n) { return cos_turns(4 * k - n, 4 * n); }

}  // namespace lagwise::detail
