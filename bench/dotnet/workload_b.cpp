// The C++ side of bench/languages.py, with the same protocol as WorkloadB.cs.
#include <cstdio>
#include <iostream>
#include <lagwise/lagwise.hpp>

#include "../support/timing.hpp"

using namespace lagwise;

static std::vector<float> signal_of(Index count) {
  std::vector<float> samples(count);
  for (Index i = 0; i < count; ++i) samples[i] = static_cast<float>(i % 1009 * 37 % 101 - 50);
  return samples;
}

int main(int, char** arguments) {
  constexpr Index kTraces = 2000;
  const std::vector<float> traces = signal_of(kTraces * 7501);
  std::vector<float> results(kTraces * 2501);
  const Correlator<float> correlate(Device::cpu(std::stoi(arguments[1])), signal_of(5001), {7501},
                                    {.lags = {0, 2500}});
  for (std::string line; std::getline(std::cin, line); std::fflush(stdout)) {
    const double seconds = bench::seconds_of([&] {
      correlate(View<const float, 2>(traces, {kTraces, 7501}),
                View<float, 2>(results, {kTraces, 2501}));
    });
    std::printf("%.9f %.17g\n", seconds, double{results.front()} + results.back());
  }
}
