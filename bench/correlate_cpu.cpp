// bench_correlate_cpu [standard | sweep]
//
// One core against FFTW: a quick check while tuning, which needs none of the packages of
// race_rivals.py. Exits with 1 if a result is wrong or a target is missed.
#include <fmt/format.h>

#include <cmath>
#include <string_view>

#include "lagwise/lagwise.hpp"
#include "support/fftw_transform.hpp"
#include "support/noise.hpp"
#include "support/timing.hpp"

namespace lagwise::bench {
namespace {

constexpr double kTargetOverFftw = 2.0;

struct Batch {
  Batch(const Workload& workload, std::span<const float> samples)
      : filter(noise(workload.taps)),
        count(std::ssize(samples) / workload.samples / 2 * 2),
        lags(workload.lags.count()),
        storage(count * lags),
        traces(samples.first(count * workload.samples), {count, workload.samples}),
        results(storage, {count, lags}),
        exact_ends(2 * lags) {
    const Correlator<float> reference(Device::reference(), filter, {workload.samples},
                                      workload.options());
    reference(traces.slice(0, 0, count, count - 1), View<float, 2>(exact_ends, {2, lags}));
  }

  /// Runs into poisoned results, and compares the first and last rows with the reference.
  bool is_right_after(const std::function<void()>& run) {
    std::ranges::fill(storage, NAN);
    run();
    // Both signals have a mean square of 1/3.
    const double bound = 8 * 0x1p-23 * std::sqrt(traces.shape(1) * filter.size()) / 3;
    for (Index i = 0; i < 2 * lags; ++i) {
      if (!(std::abs(results(i / lags * (count - 1), i % lags) - exact_ends[i]) <= bound)) {
        return false;
      }
    }
    return std::ranges::all_of(storage, [](float value) { return std::isfinite(value); });
  }

  std::vector<float> filter;
  Index count;
  Index lags;
  std::vector<float> storage;
  View<const float, 2> traces;
  View<float, 2> results;
  std::vector<float> exact_ends;
};

bool race_fftw(const std::vector<Workload>& workloads) {
  const std::vector<float> samples = noise(Index{64} << 20);
  fmt::print("{}, microseconds for each trace\n", Device::cpu(1).name());
  fmt::print("{:>6} {:>8} {:>8} {:>7} {:>6} {:>8}\n", "", "lagwise", "FFTW", "length", "ratio",
             "plan ms");
  bool passed = true;
  for (const Workload& workload : workloads) {
    Batch batch(workload, samples);
    const auto make = [&] {
      return Correlator<float>(Device::cpu(1), batch.filter, {workload.samples},
                               workload.options());
    };
    const double planning = race({make}, 7)[0];  // while no live plan can share its tables
    const Correlator<float> correlator = make();
    const auto rival = fastest_fftw(workload, batch.filter, {});
    const auto ours = [&] { correlator(batch.traces, batch.results); };
    const auto theirs = [&] { rival->run(samples.data(), batch.results.data(), batch.count); };
    const bool right = batch.is_right_after(ours) && batch.is_right_after(theirs);
    const std::vector<double> seconds = race({ours, theirs}, 7);
    const double ratio = seconds[1] / seconds[0];
    passed = passed && right && ratio >= kTargetOverFftw;
    fmt::print("{:>6} {:8.2f} {:8.2f} {:7} {:6.2f} {:8.2f}  {}{}\n", workload.name,
               1e6 * seconds[0] / batch.count, 1e6 * seconds[1] / batch.count, rival->length(),
               ratio, 1e3 * planning, right ? "" : "WRONG ", correlator.explain());
  }
  return passed;
}

}  // namespace
}  // namespace lagwise::bench

int main(int argc, char** argv) {
  using namespace lagwise::bench;
  const std::string_view mode = argc > 1 ? argv[1] : "standard";
  if (mode == "standard") return race_fftw(standard_workloads()) ? 0 : 1;
  if (mode == "sweep") return race_fftw(length_sweep()) ? 0 : 1;
  fmt::print(stderr, "usage: bench_correlate_cpu [standard | sweep]\n");
  return 2;
}
