// Traces of 500 to 8,000 samples against a uniform batch of their mean length.
#pragma once

#include <cmath>
#include <cstdio>
#include <limits>
#include <random>

#include "lagwise/correlator.hpp"
#include "lagwise/ragged.hpp"
#include "support/timing.hpp"

namespace lagwise::bench {

/// Whether a spread of rows is within 8 eps |x| |h| of the reference, for samples in [-1, 1].
inline bool rows_are_right(const Ragged<float, 2>& traces, const Ragged<float, 2>& results,
                           const std::vector<float>& filter, const CorrelatorOptions& options) {
  const auto input = traces.read();
  const auto output = results.read();
  for (Index row = input.size() - 1; row >= 0; row -= input.size() / 24) {
    const View<const float, 1> trace(std::span(input[row].begin(), input[row].end()));
    const Correlator<float> exact(Device::reference(), filter, trace.shape(), options);
    std::vector<float> expected(exact.lags().count());
    exact(trace.as_batch(), View<float, 1>(expected).as_batch());
    if (std::ssize(expected) != output[row].size()) return false;
    const double norms = std::sqrt(static_cast<double>(trace.size() * filter.size())) / 3;
    for (Index k = 0; k < output[row].size(); ++k) {
      const double error = std::abs(output[row][k] - expected[k]);
      if (!(error <= 8 * std::numeric_limits<float>::epsilon() * norms)) return false;
    }
  }
  return true;
}

inline bool race_ragged(const Device& device, Index count) {
  constexpr Index kShortest = 500;
  constexpr Index kLongest = 8000;
  constexpr double kTarget = 0.6;
  std::minstd_rand random(1);
  std::uniform_real_distribution<float> sample(-1, 1);
  std::vector<Index> lengths(count);
  for (Index& length : lengths) length = std::uniform_int_distribution(kShortest, kLongest)(random);
  auto traces = Ragged<float, 2>::from_counts(device, {lengths});
  std::generate_n(traces.overwrite().values().data(), traces.values().size(),
                  [&] { return sample(random); });
  const Shape<2> shape(count, traces.values().size() / count);
  const Array<float, 2> uniform(
      device, View<const float, 2>(traces.values().read().span().first(shape.size()), shape));

  std::printf("%s: %ld traces, in 10^9 samples a second\n", device.name().c_str(), count);
  std::puts(" taps       lags  uniform   ragged  ratio");
  struct Case {
    Index taps;
    const char* name;
    Lags lags;
  };
  bool passed = true;
  for (const Case& each : {Case{101, "full", Lags::full()}, Case{401, "valid", Lags::valid()},
                           Case{2001, "same", Lags::same()}, Case{333, "0 to 999", {0, 999}}}) {
    std::vector<float> filter(each.taps);
    for (float& tap : filter) tap = sample(random);
    const CorrelatorOptions options{.lags = each.lags};
    const Correlator<float> for_ragged(device, filter, {kLongest}, options);
    const Correlator<float> for_uniform(device, filter, {shape[1]}, options);
    Ragged<float, 2> results = for_ragged(traces);
    Array<float, 2> uniform_results(for_uniform.result_shape(count));
    const auto run_uniform = [&] {
      for_uniform(uniform, uniform_results);
      device.synchronize();
    };
    const auto run_ragged = [&] {
      for_ragged(traces, results);
      device.synchronize();
    };
    const std::vector<double> seconds = race({run_uniform, run_ragged}, 7);
    const double uniform_rate = 1e-9 * static_cast<double>(uniform.size()) / seconds[0];
    const double ragged_rate = 1e-9 * static_cast<double>(traces.values().size()) / seconds[1];
    const bool right = rows_are_right(traces, results, filter, options);
    passed = passed && right && ragged_rate >= kTarget * uniform_rate;
    std::printf("%5ld %10s %8.2f %8.2f %6.2f%s\n", each.taps, each.name, uniform_rate, ragged_rate,
                ragged_rate / uniform_rate, right ? "" : " WRONG");
  }
  return passed;
}

}  // namespace lagwise::bench
