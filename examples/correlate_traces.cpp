// Correlates a batch of traces with a sweep, and finds the echo in each.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <lagwise/lagwise.hpp>
#include <vector>

int main() {
  using namespace lagwise;
  const Index count = 100;
  std::vector<float> sweep(5001);
  for (int j = 0; j < 5001; ++j) sweep[j] = static_cast<float>(std::cos(j * (0.1 + 1e-4 * j)));
  std::vector<float> samples(count * 7501);
  for (Index i = 0; i < count; ++i) std::ranges::copy(sweep, &samples[i * 7501 + 20 * i]);

  const View<const float, 2> traces(samples, {count, 7501});
  const CorrelatorOptions options{.lags = {0, 2500}, .scale = Scale::energy};
  const Device device = Correlator<float>::fastest_device(traces.shape(), 5001, options);
  const Correlator<float> correlate(device, sweep, {7501}, options);
  Array<float, 2> results(correlate.result_shape(count));
  correlate(traces, results);
  std::puts(correlate.explain().c_str());

  const auto lags = results.read();
  for (Index i = 0; i < count; ++i) {
    if (!(std::abs(lags(i, 20 * i) - 1) < 1e-5F)) return 1;
  }
  return 0;
}
