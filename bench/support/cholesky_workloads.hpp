// Matrices for the Cholesky benchmarks, on the host or in a kernel.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "lagwise/cholesky.hpp"

namespace lagwise::bench {

/// Element `index` of a batch of symmetric, positive definite matrices full of noise.
template <class T>
LAGWISE_HOST_DEVICE T positive_definite_element(Index index, Index order) {
  const Index row = index / order % order;
  const Index column = index % order;
  const Index mirror = index + (column - row) * (order - 1);
  std::uint64_t z = (std::min(index, mirror) + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27U)) * 0x94D049BB133111EB;
  const double noise = static_cast<double>(static_cast<std::int64_t>(z)) * 0x1p-63;
  return static_cast<T>(row == column ? 3 + 2 * std::sqrt(static_cast<double>(order)) : noise);
}

/// Whether every residual passes, and the rival's last factor has our diagonal.
template <class T>
bool results_pass(const Array<T, 1>& residuals, T our_corner, T rivals_corner) {
  const Access<const T, 1> all = residuals.read();
  return std::ranges::all_of(all.span(), [](T each) { return each < kCholeskyPassMark; }) &&
         std::abs(our_corner - rivals_corner) < 64 * std::numeric_limits<T>::epsilon() * our_corner;
}

template <class T>
inline constexpr const char* kPrecision = sizeof(T) == 4 ? "float32" : "float64";

}  // namespace lagwise::bench
