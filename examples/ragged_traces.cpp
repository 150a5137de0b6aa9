// Correlates traces of different lengths in one call.
#include <cstdio>
#include <lagwise/lagwise.hpp>

int main() {
  using namespace lagwise;
  using Rows = std::vector<std::vector<float>>;
  const Device device = Device::cuda_count() > 0 ? Device::cuda() : Device::cpu();

  const Ragged<float, 2> traces(Rows{{1, 2, 3}, {}, {4}});
  const Correlator<float> correlate(device, std::vector<float>{1, 10}, {3});  // up to 3 samples
  const Rows results = correlate(traces).to_vectors();

  for (const std::vector<float>& row : results) std::printf("%zu lags\n", row.size());
  return results == Rows{{10, 21, 32, 3}, {}, {40, 4}} ? 0 : 1;
}
