// Batches of real or complex rows, and the definition of their correlation in long double.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <limits>

#include "core/integers.hpp"
#include "lagwise/row_correlator.hpp"
#include "support/signals.hpp"

namespace lagwise::test {

using Exact = std::complex<long double>;
using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;

template <class T>
using Limits = std::numeric_limits<decltype(std::real(T()))>;

template <class T>
struct Batch {
  /// Noise.
  Batch(Index count, Index length, std::uint64_t seed)
      : shape{count, length}, values(shape.size()) {
    Random random(seed);
    fill([&](Index, Index) { return Exact{random.uniform(), random.uniform()}; });
  }

  /// A real type takes the real part of value(row, sample).
  template <class Value>
  void fill(Value value) {
    for (Index i = 0; i < shape.size(); ++i) {
      const Exact exact = value(i / shape[1], i % shape[1]);
      if constexpr (std::is_floating_point_v<T>) {
        values[i] = static_cast<T>(exact.real());
      } else {
        values[i] = T(exact);
      }
    }
  }
  void scale(long double gain) {
    fill([&](Index row, Index i) { return Exact(view()(row, i)) * gain; });
  }

  View<const T, 2> view() const { return {values, shape}; }
  View<T, 2> target() { return {values, shape}; }
  /// A lone row stands for every row.
  std::vector<Exact> exact(Index row) const {
    const T* first = view()[shape[0] == 1 ? 0 : row].data();
    return {first, first + shape[1]};
  }

  Shape<2> shape;
  std::vector<T> values;
};

template <class Check>
void for_each_type(const Check& check) {
  check(float{});
  check(double{});
  check(Complex64{});
  check(Complex128{});
}

inline CorrelatorOptions random_options(Random& random, Index samples, Index taps) {
  const Index first = random.between(-taps - 9, samples + 9);
  const Lags windows[] = {Lags::full(),
                          Lags::same(),
                          taps <= samples ? Lags::valid() : Lags(-3, 3),
                          {first, first + random.between(0, 40)},
                          {first, first + random.between(0, samples + taps)}};
  return {.lags = windows[random.between(0, 4)],
          .operation = static_cast<Operation>(random.between(0, 1)),
          .circular = random.between(0, 3) == 0,
          .scale = static_cast<Scale>(random.between(0, 3))};
}

inline long double norm_of(const std::vector<Exact>& values) {
  long double squares = 0;
  for (const Exact value : values)
    squares += value.real() * value.real() + value.imag() * value.imag();
  return std::sqrt(squares);
}

inline Exact exact_lag(const std::vector<Exact>& x, const std::vector<Exact>& h, Index lag,
                       const CorrelatorOptions& options) {
  const Index sign = options.operation == Operation::correlate ? 1 : -1;
  Exact total, part;
  for (Index j = 0; j < std::ssize(h); ++j) {
    if (j % 1024 == 0) total += std::exchange(part, 0);
    const Index n =
        options.circular ? detail::modulo(lag + sign * j, std::ssize(x)) : lag + sign * j;
    if (n < 0 || n >= std::ssize(x)) continue;
    const long double re = h[j].real(), im = -sign * h[j].imag();
    part += Exact{re * x[n].real() - im * x[n].imag(), re * x[n].imag() + im * x[n].real()};
  }
  return total + part;
}

/// Whether every lag is finite, and both ends and a spread of others are within the promised bound.
inline testing::AssertionResult within_bound(const std::vector<Exact>& x,
                                             const std::vector<Exact>& h,
                                             const CorrelatorOptions& options, Index first_lag,
                                             const std::vector<Exact>& result, long double epsilon,
                                             long double least) {
  const long double x_norm = norm_of(x), h_norm = norm_of(h);
  const long double divisors[] = {1, h_norm, h_norm * h_norm, h_norm * x_norm};
  const long double divisor = x_norm * h_norm > 0 ? divisors[static_cast<int>(options.scale)] : 1;
  const long double repeats = options.circular ? std::max(1.0L, 1.0L * h.size() / x.size()) : 1;
  const long double bound =
      8 * epsilon * x_norm * h_norm * std::sqrt(repeats) / divisor + 8.5L * least;
  const Index count = std::ssize(result);
  const Index step = (count / std::max<Index>(6, 30'000 / std::ssize(h))) | 1;
  for (Index k = 0; k < count; ++k) {
    const bool finite = std::isfinite(result[k].real() + result[k].imag());
    if (finite && k % step != 0 && k != count - 1 && first_lag + k != 0) continue;
    const Exact exact = exact_lag(x, h, first_lag + k, options) / divisor;
    if (std::abs(result[k] - exact) <= bound) continue;
    return testing::AssertionFailure()
           << "lag " << first_lag + k << " is " << result[k] << ", not " << exact << ": "
           << std::abs(result[k] - exact) / bound << " times the bound";
  }
  return testing::AssertionSuccess();
}

template <class T>
testing::AssertionResult within_bound(const Batch<T>& x, const Batch<T>& h,
                                      const CorrelatorOptions& options, Lags lags,
                                      const Batch<T>& results) {
  for (Index row = 0; row < results.shape[0]; ++row) {
    auto verdict = within_bound(x.exact(row), h.exact(row), options, lags.first, results.exact(row),
                                Limits<T>::epsilon(), Limits<T>::min());
    if (!verdict) {
      return verdict << " (row " << row << ", " << x.shape[1] << " samples of " << sizeof(T)
                     << " bytes, " << h.shape[1] << " taps, lags " << lags.first << " to "
                     << lags.last << ")";
    }
  }
  return testing::AssertionSuccess();
}

template <class T>
Batch<T> unwritten(Shape<2> shape) {
  Batch<T> results(shape[0], shape[1], 0);
  results.scale(NAN);
  return results;
}

template <class T>
Batch<T> results_of(const RowCorrelator<T>& plan, const Batch<T>& x, const Batch<T>& h) {
  Batch<T> results = unwritten<T>(plan.result_shape(std::max(x.shape[0], h.shape[0])));
  plan(x.view(), h.view(), results.target());
  return results;
}

}  // namespace lagwise::test
