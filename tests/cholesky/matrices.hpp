// Test matrices, and comparisons of results.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "lagwise/cholesky.hpp"
#include "support/bits.hpp"
#include "support/signals.hpp"

namespace lagwise::test {

inline constexpr CholeskyOptions kReport{.on_failure = OnFailure::report};

/// Row-major elements with their shape.
template <class T>
struct Stack {
  explicit Stack(const Shape<3>& extents) : shape(extents), values(extents.size()) {}
  Stack(const Shape<3>& extents, std::vector<T> elements)
      : shape(extents), values(std::move(elements)) {}

  View<T, 3> view() { return {values, shape}; }
  View<const T, 3> view() const { return {values, shape}; }

  Shape<3> shape;
  std::vector<T> values;
};

/// Symmetric, with a condition number under 10, and for large orders not diagonally dominant.
template <class T>
Stack<T> positive_definite(Index count, Index order, std::uint64_t seed = 1) {
  Stack<T> stack({count, order, order});
  const View<T, 3> a = stack.view();
  Random random(seed);
  for (Index m = 0; m < count; ++m) {
    for (Index i = 0; i < order; ++i) {
      for (Index j = 0; j <= i; ++j) a(m, i, j) = a(m, j, i) = static_cast<T>(random.uniform());
      a(m, i, i) += static_cast<T>(2 + 1.5 * std::sqrt(order));
    }
  }
  return stack;
}

/// Likewise, and complex if T is.
template <class T>
Stack<T> hermitian(Index count, Index n) {
  using Real = typename Cholesky<T>::Real;
  const Stack<Real> real = positive_definite<Real>(count, n, 1);
  const Stack<Real> imaginary = positive_definite<Real>(count, n, 2);
  Stack<T> a({count, n, n});
  for (Index e = 0; e < a.shape.size(); ++e) {
    const Index i = e / n % n, j = e % n;
    a.values[e] = 2 * real.values[e];
    if constexpr (!std::is_same_v<T, Real>) {
      a.values[e].imag(i == j ? 0 : (i > j ? 1 : -1) * imaginary.values[e]);
    }
  }
  return a;
}

template <class T, int Rank>
std::vector<T> values_of(const Array<T, Rank>& array) {
  const Access<const T, Rank> access = array.read();
  return {access.span().begin(), access.span().end()};
}

template <class T>
std::vector<std::remove_const_t<T>> values_of(const View<T, 3>& view) {
  return values_of(Array<std::remove_const_t<T>, 3>(Device::cpu(1), view));
}

/// Within 32 eps of the largest expected value. Zeros and NaN must be in the same places.
template <class T>
testing::AssertionResult close(const std::vector<T>& found, const std::vector<T>& expected) {
  if (found.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  double largest = 0;
  for (const T value : expected) largest = std::fmax(largest, std::abs(value));
  const double allowed = 32 * std::numeric_limits<T>::epsilon() * largest;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::isnan(expected[i]) && std::isnan(found[i])) continue;
    if (std::abs(found[i] - expected[i]) <= (expected[i] == 0 ? 0 : allowed)) continue;
    return testing::AssertionFailure() << found[i] << " is not " << expected[i] << " at " << i;
  }
  return testing::AssertionSuccess();
}

}  // namespace lagwise::test
