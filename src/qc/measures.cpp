#include "qc/measures.hpp"

#include <algorithm>
#include <bit>
#include <numbers>
#include <numeric>

namespace lagwise::qc {
namespace {

// Longer traces get this many windows, spread evenly.
constexpr Index kMostWindows = 512;
constexpr Index kWindowsAtOnce = 16;

// Every sample of a job passes through here, so the lanes are there to be vectorised.
template <class T>
T sum_of_squares(std::span<const T> trace) {
  constexpr std::size_t kLanes = 16;
  std::array<T, kLanes> lanes = {};
  std::size_t done = 0;
  for (; done + kLanes <= trace.size(); done += kLanes) {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kLanes; ++i) lanes[i] += trace[done + i] * trace[done + i];
  }
  T sum = std::accumulate(lanes.begin(), lanes.end(), T{0});
  for (const T sample : trace.subspan(done)) sum += sample * sample;
  return sum;
}

Index window_length(std::optional<double> interval_us) {
  const double one_second = std::clamp(1e6 / interval_us.value_or(2000), 256.0, 4096.0);
  return std::bit_ceil(static_cast<std::size_t>(one_second));
}

}  // namespace

template <class T>
double rms_of(std::span<const T> trace) {
  constexpr double kSafeSum = 1e-25;  // far above the squares that underflow in float
  const double sum = sum_of_squares(trace);
  if (std::isfinite(sum) && sum > kSafeSum) return std::sqrt(sum / trace.size());
  const double peak = std::abs(std::accumulate(trace.begin(), trace.end(), T{0}, stronger<T>));
  if (peak == 0) return 0;
  if (!std::isfinite(peak)) return NAN;
  double scaled = 0;
  for (const T sample : trace) scaled += (sample / peak) * (sample / peak);
  return std::max(peak * std::sqrt(scaled / trace.size()),
                  std::numeric_limits<double>::denorm_min());
}

template <class T>
void reduce_to_cells(std::span<const T> trace, Column& column) {
  column.samples = std::ssize(trace);
  column.step = std::max<Index>((column.samples + Digest::kMostCells - 1) / Digest::kMostCells, 1);
  std::vector<T> peaks;
  T largest = 0;
  for (Index first = 0; first < column.samples; first += column.step) {
    T lowest = 0;
    T highest = 0;
    bool finite = true;
    for (const T sample : trace.subspan(first, std::min(column.step, column.samples - first))) {
      lowest = std::min(lowest, sample);
      highest = std::max(highest, sample);
      finite &= std::isfinite(sample);
    }
    peaks.push_back(finite ? stronger(highest, lowest) : NAN);
    if (finite) largest = std::max({largest, highest, -lowest});
  }
  column.unit = largest > 0 ? largest : 1;
  column.cells.reserve(peaks.size());
  for (const T peak : peaks) column.cells.push_back(peak / column.unit);
}

SpectrumMeter::SpectrumMeter(std::optional<double> interval_us)
    : window_(window_length(interval_us)), fft_(Device::cpu(1), {std::ssize(window_)}) {
  for (Index i = 0; i < std::ssize(window_); ++i) {
    window_[i] = std::sin(std::numbers::pi * (i + 0.5) / std::ssize(window_));
  }
}

template <class T>
std::vector<float> SpectrumMeter::measure(std::span<const T> trace, double rms) const {
  if (std::ranges::adjacent_find(trace, std::not_equal_to()) == trace.end()) return {};
  const Index samples = std::ssize(trace);
  const double gain = 1 / std::max(rms, std::numeric_limits<double>::min());
  double mean = 0;
  for (const T sample : trace) mean += sample * gain;
  mean /= samples;

  const Index length = std::ssize(window_);
  const Index bins = length / 2 + 1;
  const Index hop = std::max(length / 2, samples / kMostWindows);
  // An abrupt end would leak into the quiet frequencies.
  const Index ramp = std::min(length, samples) / 16;
  std::vector<float> pieces(kWindowsAtOnce * length);
  std::vector<std::complex<float>> spectra(kWindowsAtOnce * bins);
  std::vector<float> power(bins);
  for (Index start = -length / 2; start < samples;) {
    std::ranges::fill(pieces, 0);
    Index count = 0;
    for (; count < kWindowsAtOnce && start < samples; ++count, start += hop) {
      for (Index i = std::max<Index>(-start, 0); i < std::min(length, samples - start); ++i) {
        const Index to_end = std::min(start + i + 1, samples - start - i);
        const double taper = to_end < ramp ? std::sin(std::numbers::pi / 2 * to_end / ramp) : 1;
        pieces[count * length + i] = window_[i] * taper * taper * (trace[start + i] * gain - mean);
      }
    }
    fft_.forward(
        View<const float, 2>(std::span(pieces).first(count * length), {count, length}),
        View<std::complex<float>, 2>(std::span(spectra).first(count * bins), {count, bins}));
    for (Index piece = 0; piece < count; ++piece) {
      for (Index i = 0; i < bins; ++i) power[i] += std::norm(spectra[piece * bins + i]);
    }
  }
  const double total = std::accumulate(power.begin(), power.end(), 0.0);
  if (total == 0) return {};
  for (float& bin : power) bin /= total;
  return power;
}

PilotMeasures measure_pilot(std::span<const double> pilot) {
  const double rms = rms_of(pilot);
  if (!(rms > 0)) return {};
  constexpr std::size_t kShortest = 512;  // so that a few taps give a smooth curve
  const Index length = std::bit_ceil(std::max(2 * pilot.size(), kShortest));
  const Fft<double> fft(Device::cpu(1), {length});
  std::vector<double> samples(pilot.begin(), pilot.end());
  for (double& sample : samples) sample /= rms;
  std::vector<std::complex<double>> spectrum(length / 2 + 1);
  const View<double, 2> in_time(samples, {1, std::ssize(samples)});
  const View<std::complex<double>, 2> in_frequency(spectrum, {1, std::ssize(spectrum)});

  fft.forward(in_time, in_frequency);
  std::vector<double> power;
  for (std::complex<double>& bin : spectrum) bin = power.emplace_back(std::norm(bin));
  fft.inverse(in_frequency, in_time);
  for (std::vector<double>* curve : {&power, &samples}) {
    const double peak = std::ranges::max(*curve);
    for (double& value : *curve) value /= peak;
  }
  return {std::move(power), std::move(samples)};
}

template double rms_of(std::span<const float>);
template double rms_of(std::span<const double>);
template void reduce_to_cells(std::span<const float>, Column&);
template void reduce_to_cells(std::span<const double>, Column&);
template std::vector<float> SpectrumMeter::measure(std::span<const float>, double) const;
template std::vector<float> SpectrumMeter::measure(std::span<const double>, double) const;

}  // namespace lagwise::qc
