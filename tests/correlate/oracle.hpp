// The definitions, written again with none of the library's lag algebra.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "core/integers.hpp"
#include "lagwise/correlator.hpp"

namespace lagwise::test {

template <class T>
long double l2_norm(std::span<const T> values) {
  long double squares = 0;
  for (const long double value : values) squares += value * value;
  return std::sqrt(squares);
}

/// Summed in two levels, so that its error stays far below float64's for any length.
template <class T>
long double exact_lag(std::span<const T> x, std::span<const T> h, Index lag,
                      const CorrelatorOptions& options) {
  long double total = 0;
  long double part = 0;
  for (Index j = 0; j < std::ssize(h); ++j) {
    Index n = options.operation == Operation::correlate ? lag + j : lag - j;
    if (options.circular && (n < 0 || n >= std::ssize(x))) n = detail::modulo(n, std::ssize(x));
    if (n >= 0 && n < std::ssize(x)) part += static_cast<long double>(h[j]) * x[n];
    if (j % 1024 == 1023) total += std::exchange(part, 0);
  }
  return total + part;
}

/// Whether lags are within 8 eps |x| |h| of the exact sum. Looks at every lag if that is cheap,
/// and else at both ends and a spread of others. Every lag must be finite.
template <class T>
testing::AssertionResult within_bound(std::span<const T> x, std::span<const T> h,
                                      const CorrelatorOptions& options, Lags lags,
                                      const View<const T, 1>& result) {
  const long double x_norm = l2_norm(x);
  const long double h_norm = l2_norm(h);
  const long double divisors[] = {1, h_norm, h_norm * h_norm, x_norm > 0 ? h_norm * x_norm : 1};
  const long double divisor = divisors[static_cast<int>(options.scale)];
  const long double bound = 8 * std::numeric_limits<T>::epsilon() * x_norm * h_norm / divisor +
                            8.5L * std::numeric_limits<T>::min();
  const Index count = lags.count();
  const Index step = (count / std::max<Index>(8, 100'000 / std::ssize(h))) | 1;
  for (Index k = 0; k < count; ++k) {
    if (std::isfinite(result[k]) && k % step != 0 && k != count - 1) continue;
    const long double exact = exact_lag(x, h, lags.first + k, options) / divisor;
    if (std::abs(result[k] - exact) <= bound) continue;
    return testing::AssertionFailure()
           << "lag " << lags.first + k << " is " << result[k] << ", not " << exact << ": "
           << std::abs(result[k] - exact) / bound << " times the bound";
  }
  return testing::AssertionSuccess();
}

/// Runs contiguous traces into results that start as NaN.
template <class T>
std::vector<T> results_of(const Correlator<T>& correlator, const std::vector<T>& traces,
                          Index count = 1) {
  const Shape<2> shape = correlator.result_shape(count);
  std::vector<T> results(shape.size(), std::numeric_limits<T>::quiet_NaN());
  correlator(View<const T, 2>(traces, {count, std::ssize(traces) / count}),
             View<T, 2>(results, shape));
  return results;
}

template <class T>
testing::AssertionResult is_accurate(const Device& device, const std::vector<T>& x,
                                     const std::vector<T>& h, const CorrelatorOptions& options) {
  const Correlator<T> correlator(device, h, {x.size()}, options);
  const std::vector<T> result = results_of(correlator, x);
  return within_bound<T>(x, h, options, correlator.lags(), result)
         << " (" << x.size() << " samples, " << h.size() << " taps; " << correlator.explain()
         << ")";
}

}  // namespace lagwise::test
