// Finds the pitch of four sine waves with one batched transform.
//
// With cuFFT or FFTW the caller gives the distance between rows, and giving the batch count by
// mistake turns every row but the first into noise. Here the view's shape is all there is to give.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <vector>

#include "lagwise/lagwise.hpp"

int main() try {
  using namespace lagwise;
  constexpr int kWaves = 4;
  constexpr int kLength = 1024;
  std::vector<float> samples(kWaves * kLength);
  const View<float, 2> waves(samples, {kWaves, kLength});
  for (int wave = 0; wave < kWaves; ++wave) {
    for (int i = 0; i < kLength; ++i) waves(wave, i) = std::sin(i * (wave + 1) / 10.0F);
  }

  const Fft<float> fft(Device::cuda_count() > 0 ? Device::cuda() : Device::cpu(), {kLength});
  Array<std::complex<float>, 2> spectra(fft.half_spectrum_shape(kWaves));
  fft.forward(waves, spectra);

  const auto bins = spectra.read();
  for (int wave = 0; wave < kWaves; ++wave) {
    const auto row = bins.span().subspan(wave * bins.shape(1), bins.shape(1));
    const auto peak = std::ranges::max_element(row, {}, [](auto bin) { return std::abs(bin); });
    const double expected = (wave + 1) / 10.0 * kLength / (2 * std::numbers::pi);
    std::printf("wave %d peaks at bin %td; its pitch is %.1f\n", wave, peak - row.begin(),
                expected);
    if (peak - row.begin() != std::lround(expected)) return 1;
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
