#include "core/filter_response.hpp"

#include <algorithm>

#include "core/integers.hpp"

namespace lagwise::detail {
namespace {

constexpr int kLargestRadix = 31;

int next_radix(Index n) {
  if (n % 4 == 0) return 4;
  int radix = 2;
  while (n % radix != 0) ++radix;
  return radix;
}

void butterfly(int radix, const Complex* roots, const Complex* x, Complex* y) {
  if (radix == 4) {
    const Complex even_sum = x[0] + x[2], even_difference = x[0] - x[2];
    const Complex odd_sum = x[1] + x[3], odd_difference = x[1] - x[3];
    const Complex turned(-odd_difference.imag(), odd_difference.real());
    y[0] = even_sum + odd_sum;
    y[1] = even_difference + turned;
    y[2] = even_sum - odd_sum;
    y[3] = even_difference - turned;
    return;
  }
  for (int k = 0; k < radix; ++k) {
    y[k] = x[0];
    for (int j = 1, power = k; j < radix; ++j, power += power + k < radix ? k : k - radix) {
      y[k] += times(x[j], roots[power]);
    }
  }
}

}  // namespace

// Stockham's ordering: every pass reads and writes whole runs, and nothing is permuted.
void evaluate_at_unit_roots(std::vector<Complex>& x) {
  const Index n = std::ssize(x);
  const UnitRoots root(n);
  std::vector<Complex> next(x.size());
  for (Index run = 1; run < n;) {
    const int radix = next_radix(n / run);
    const Index leg = n / radix;
    Complex roots[kLargestRadix], twiddles[kLargestRadix], in[kLargestRadix], out[kLargestRadix];
    for (int j = 0; j < radix; ++j) roots[j] = root(j * leg);
    for (Index start = 0; start < leg; start += run) {
      for (int k = 0; k < radix; ++k) twiddles[k] = root(k * start);
      for (Index i = 0; i < run; ++i) {
        for (int j = 0; j < radix; ++j) in[j] = x[start + j * leg + i];
        butterfly(radix, roots, in, out);
        for (int k = 0; k < radix; ++k) {
          next[radix * start + k * run + i] = times(out[k], twiddles[k]);
        }
      }
    }
    x.swap(next);
    run *= radix;
  }
}

std::vector<Complex> filter_response(const CorrelationPlan& plan, const Filter& filter,
                                     Index partition) {
  const Index length = plan.transform.length;
  const Index points = plan.transform.cyclic ? length : length / 2;
  const Index first = partition * plan.partition_taps;
  const Index taps = std::min(plan.partition_taps, plan.taps - first);
  const UnitRoots twist(plan.transform.cyclic ? 1 : 2 * length);

  std::vector<Complex> response(points);
  for (Index j = 0; j < taps; ++j) {
    const Index power = -(j + plan.response_lag);
    response[modulo(power, points)] += filter.taps[first + j] * twist(power);
  }
  evaluate_at_unit_roots(response);
  return response;
}

}  // namespace lagwise::detail
