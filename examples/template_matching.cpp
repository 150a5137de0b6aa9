// Finds three repeats of an event in an hour of raw counts with an offset, a glitch and a gap.
#include <cmath>
#include <cstdio>
#include <lagwise/lagwise.hpp>
#include <random>

int main() {
  using namespace lagwise;
  constexpr Index kSamples = 360'000, kTaps = 400;
  const std::vector<Index> arrivals{50'000, 120'001, 300'000};

  std::vector<float> event(kTaps), counts(kSamples);
  for (Index j = 0; j < kTaps; ++j)
    event[j] = std::exp(-0.008 * j) * std::sin(0.002 * j * (j + 150));
  std::minstd_rand generator(1);
  std::uniform_real_distribution<float> noise(-1, 1);
  for (float& count : counts) count = 10'000 + noise(generator);
  for (const Index arrival : arrivals) {
    for (Index j = 0; j < kTaps; ++j) counts[arrival + j] += 3 * event[j];
  }
  counts[120'000] = 1e8;
  std::fill_n(&counts[200'000], 5000, 0);

  const Device device = Device::cuda_count() > 0 ? Device::cuda() : Device::cpu();
  const TemplateMatcher<float> matcher(device, event, {kSamples});
  const View<const float, 2> records(counts, {1, kSamples});
  std::vector<Index> found;
  for (const Peak<float>& peak : matcher.peaks(records, 0.5, {.separation = kTaps})) {
    std::printf("%8.2f s  score %.3f\n", 0.01 * peak.lag, peak.score);
    found.push_back(peak.lag);
  }
  std::puts(matcher.explain().c_str());
  return found == arrivals ? 0 : 1;
}
