// Correlates traces with a sweep, and catches the library's exception.
#include <cmath>
#include <cstdio>
#include <lagwise/lagwise.hpp>
#include <numbers>

int main() {
  using namespace lagwise;
  constexpr Index kTraces = 64;
  std::vector<float> sweep(5001);
  Array<float, 2> traces({kTraces, 7501});
  {
    const auto samples = traces.update();
    for (Index i = 0; i < std::ssize(sweep); ++i) {
      const double time = i * 0.002;
      sweep[i] = static_cast<float>(std::cos(2 * std::numbers::pi * (10 + 3.5 * time) * time));
      for (Index trace = 0; trace < kTraces; ++trace) samples(trace, 30 * trace + i) = sweep[i];
    }
  }

  const Correlator<float> correlate(Device::cpu(), sweep, {7501},
                                    {.lags = {0, 2500}, .scale = Scale::energy});
  Array<float, 2> results(correlate.result_shape(kTraces));
  correlate(traces, results);
  for (Index trace = 0; trace < kTraces; ++trace) {
    if (!(std::abs(results.read()(trace, 30 * trace) - 1) < 1e-4)) return 1;
  }

  try {
    convert_files({"raw.sgy"}, "raw.su", {{"threads", 0.5}});
    return 1;
  } catch (const JobError& error) {
    if (error.options() != std::vector<std::string>{"threads"}) return 1;
  }

  try {
    correlate(results, traces);
  } catch (const Error& error) {
    std::printf("Found every echo, and swapped operands are refused: %s\n", error.what());
    return error.code() == ErrorCode::shape_mismatch ? 0 : 1;
  }
  return 1;
}
