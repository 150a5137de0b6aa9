// Removes multiples from recorded traces, given two models of them that have the wrong wavelet,
// timing and amplitude. Each trace gets the least-squares filters that match its models to it.
#include <cmath>
#include <cstdio>
#include <random>

#include "lagwise/array.hpp"
#include "lagwise/matching_filter.hpp"

namespace {

using namespace lagwise;

constexpr Index kTraces = 200;
constexpr Index kSamples = 2000;

double primary(Index t) {
  const double phase = 0.3 * static_cast<double>(t - 400);
  return (1 - 2 * phase * phase) * std::exp(-phase * phase);
}

void synthesise(View<float, 3> models, View<float, 2> data) {
  std::mt19937 random(1);
  std::normal_distribution<float> noise;
  for (Index i = 0; i < kTraces; ++i) {
    for (Index t = 0; t < kSamples; ++t) {
      models(i, 0, t) = noise(random);
      models(i, 1, t) = noise(random);
    }
    // The real multiples are up to 2 samples early or 3 late.
    for (Index t = 0; t < kSamples; ++t) {
      data(i, t) = static_cast<float>(primary(t));
      if (t + 2 < kSamples) data(i, t) += 0.7F * models(i, 0, t + 2);
      if (t >= 1) data(i, t) -= 0.2F * models(i, 0, t - 1);
      if (t >= 3) data(i, t) += 0.4F * models(i, 1, t - 3);
    }
  }
}

double rms_of_multiples(View<const float, 2> data) {
  double sum = 0;
  for (Index i = 0; i < kTraces; ++i) {
    for (Index t = 0; t < kSamples; ++t) sum += std::pow(data(i, t) - primary(t), 2);
  }
  return std::sqrt(sum / (kTraces * kSamples));
}

}  // namespace

int main() try {
  Array<float, 3> models({kTraces, 2, kSamples});
  Array<float, 2> data({kTraces, kSamples});
  synthesise(models.overwrite(), data.overwrite());
  const double before = rms_of_multiples(data.read());

  // Centred filters of 11 taps, designed below the primary so that they cannot eat into it.
  const Device device = Device::cuda_count() > 0 ? Device::cuda() : Device::cpu();
  const MatchingFilter<float> match(device, 11, {.lag = 5, .window = {{600, kSamples - 1}}});
  match.subtract(models, data, data);

  const double after = rms_of_multiples(data.read());
  std::printf("The multiples' RMS fell from %.2g to %.2g on %s\n", before, after,
              device.name().c_str());
  return after < 1e-5 * before ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
