#include "core/filter_response.hpp"

#include <algorithm>

#include "core/integers.hpp"
#include "core/parallel.hpp"

namespace lagwise::detail {
namespace {

constexpr int kLargestRadix = 31;

int next_radix(Index n) {
  if (n % 4 == 0) return 4;
  int radix = 2;
  while (n % radix != 0) ++radix;
  return radix;
}

Complex times_i(Complex a) { return {-a.imag(), a.real()}; }

// Radix is 0 for one that is known only at run time.
template <int Radix>
void butterfly(int radix, const Complex* roots, const Complex* x, Complex* y) {
  if constexpr (Radix == 2) {
    y[0] = x[0] + x[1];
    y[1] = x[0] - x[1];
  } else if constexpr (Radix == 4) {
    const Complex even_sum = x[0] + x[2], even_difference = x[0] - x[2];
    const Complex odd_sum = x[1] + x[3], turned = times_i(x[1] - x[3]);
    y[0] = even_sum + odd_sum;
    y[1] = even_difference + turned;
    y[2] = even_sum - odd_sum;
    y[3] = even_difference - turned;
  } else {
    y[0] = x[0];
    for (int k = 1; 2 * k < radix; ++k) {
      y[0] += x[k] + x[radix - k];
      Complex even = x[0], odd = 0;
      for (int j = 1, power = k; 2 * j < radix; ++j, power += power + k < radix ? k : k - radix) {
        even += (x[j] + x[radix - j]) * roots[power].real();
        odd += (x[j] - x[radix - j]) * roots[power].imag();
      }
      y[k] = even + times_i(odd);
      y[radix - k] = even - times_i(odd);
    }
  }
}

// Stockham's ordering: every pass reads and writes whole runs, and nothing is permuted.
template <int Radix>
void pass(int any_radix, Index n, Index run, const UnitRoots& root, const Complex* x,
          Complex* next) {
  constexpr int kRoom = Radix > 0 ? Radix : kLargestRadix;
  const int radix = Radix > 0 ? Radix : any_radix;
  const Index leg = n / radix;
  Complex roots[kRoom], twiddles[kRoom], in[kRoom], out[kRoom];
  for (int j = 0; j < radix; ++j) roots[j] = root(j * leg);
  for (Index start = 0; start < leg; start += run) {
    for (int k = 1; k < radix; ++k) twiddles[k] = root(k * start);
    for (Index i = 0; i < run; ++i) {
      for (int j = 0; j < radix; ++j) in[j] = x[start + j * leg + i];
      butterfly<Radix>(radix, roots, in, out);
      Complex* to = next + radix * start + i;
      to[0] = out[0];
      for (int k = 1; k < radix; ++k) to[k * run] = times(out[k], twiddles[k]);
    }
  }
}

void evaluate(const UnitRoots& root, std::vector<Complex>& x, std::vector<Complex>& spare) {
  const Index n = std::ssize(x);
  spare.resize(n);
  for (Index run = 1; run < n;) {
    const int radix = next_radix(n / run);
    const auto run_pass = radix == 4   ? pass<4>
                          : radix == 2 ? pass<2>
                          : radix == 3 ? pass<3>
                          : radix == 5 ? pass<5>
                                       : pass<0>;
    run_pass(radix, n, run, root, x.data(), spare.data());
    x.swap(spare);
    run *= radix;
  }
}

// What the responses of one plan share.
class Responder {
 public:
  explicit Responder(const CorrelationPlan& plan)
      : plan_(plan),
        points_(plan.transform.cyclic ? plan.transform.length : plan.transform.length / 2),
        roots_(points_),
        twists_(plan.partition_taps, 1) {
    if (plan.transform.cyclic) return;
    const UnitRoots twist(2 * plan.transform.length);
    for (Index j = 0; j < plan.partition_taps; ++j) twists_[j] = twist(-(j + plan.response_lag));
  }

  void compute(const Filter& filter, Index partition, std::vector<Complex>& response,
               std::vector<Complex>& spare) const {
    const Index first = partition * plan_.partition_taps;
    const Index taps = std::min(plan_.partition_taps, plan_.taps - first);
    response.assign(points_, 0);
    Index point = modulo(-plan_.response_lag, points_);
    for (Index j = 0; j < taps; ++j, point = (point == 0 ? points_ : point) - 1) {
      response[point] += filter.taps[first + j] * twists_[j];
    }
    evaluate(roots_, response, spare);
  }

 private:
  const CorrelationPlan& plan_;
  Index points_;
  UnitRoots roots_;
  std::vector<Complex> twists_;
};

}  // namespace

void evaluate_at_unit_roots(std::vector<Complex>& x) {
  std::vector<Complex> spare;
  evaluate(UnitRoots(std::ssize(x)), x, spare);
}

std::vector<Complex> filter_response(const CorrelationPlan& plan, const Filter& filter,
                                     Index partition) {
  std::vector<Complex> response, spare;
  Responder(plan).compute(filter, partition, response, spare);
  return response;
}

void for_each_response(const CorrelationPlan& plan, std::span<const Filter> filters,
                       FunctionRef<void(Index, const std::vector<Complex>&)> take) {
  constexpr Index kPointsWorthAThread = 1 << 16;
  const Responder responder(plan);
  parallel_for(plan.threads, std::ssize(filters) * plan.partitions,
               kPointsWorthAThread / plan.transform.length, [&](Index begin, Index end) {
                 std::vector<Complex> response, spare;
                 for (Index i = begin; i < end; ++i) {
                   responder.compute(filters[i / plan.partitions], i % plan.partitions, response,
                                     spare);
                   take(i, response);
                 }
               });
}

}  // namespace lagwise::detail
