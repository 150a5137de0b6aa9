#include "qc/measures.hpp"

#include <algorithm>
#include <bit>
#include <numbers>
#include <numeric>

#include "core/integers.hpp"
#include "qc/lanes.hpp"
#include "survey/flat.hpp"

namespace lagwise::qc {
namespace {

// Longer traces get this many windows, spread evenly.
constexpr Index kMostWindows = 512;
constexpr Index kWindowsAtOnce = 16;

/// The extremes of each `step` samples, which are NaN if one is not finite.
template <class T>
struct Extremes {
  Index step = 1;
  std::vector<std::pair<T, T>> cells;
  /// Of the finite cells.
  double peak = 0;

  Extremes(std::span<const T> trace, Index most_cells)
      : step(std::max<Index>(detail::divide_up(std::ssize(trace), most_cells), 1)) {
    cells.reserve(most_cells);
    T largest = 0;
    for (Index first = 0; first < std::ssize(trace); first += step) {
      T lowest = trace[first];
      T highest = lowest;
      bool finite = true;
      for (const T sample : trace.subspan(first, std::min(step, std::ssize(trace) - first))) {
        lowest = std::min(lowest, sample);
        highest = std::max(highest, sample);
        finite &= std::isfinite(sample);
      }
      cells.emplace_back(finite ? lowest : NAN, finite ? highest : NAN);
      if (finite) largest = std::max({largest, highest, -lowest});
    }
    peak = largest;
  }

  double unit() const { return peak > 0 ? peak : 1; }
};

Index window_length(std::optional<double> interval_us) {
  const double one_second = std::clamp(1e6 / interval_us.value_or(2000), 256.0, 4096.0);
  return std::bit_ceil(static_cast<std::size_t>(one_second));
}

}  // namespace

template <class T>
double rms_of(std::span<const T> trace) {
  constexpr double kSafeSum = 1e-25;  // far above the squares that underflow in float
  const double sum = sum_over(std::ssize(trace), [&](Index i) { return trace[i] * trace[i]; });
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
Column column_of(Column head, std::span<const T> trace) {
  const Extremes<T> extremes(trace, Column::kMostCells);
  head.samples = std::ssize(trace);
  head.step = extremes.step;
  head.unit = extremes.unit();
  head.cells.reserve(extremes.cells.size());
  for (const auto& [lowest, highest] : extremes.cells)
    head.cells.push_back(stronger(highest, lowest) / head.unit);
  return head;
}

template <class T>
Column sketch_of(Column head, std::span<const T> trace) {
  constexpr Index kMostCells = 160;
  constexpr Index kWidth = 8;
  head.samples = std::ssize(trace);
  head.step = kWidth * std::max<Index>(detail::divide_up(head.samples, kMostCells * kWidth), 1);
  std::array<T, kMostCells> peaks{};
  const Index cells = detail::divide_up(head.samples, head.step);
  for (Index cell = 0; cell < cells; ++cell) {
    const std::span<const T> piece =
        trace.subspan(cell * head.step, std::min(head.step, head.samples - cell * head.step));
    if (head.health != Health::live || std::ssize(piece) < head.step) {
      for (const T sample : piece)
        peaks[cell] = stronger(peaks[cell], std::isinf(sample) ? T{NAN} : std::abs(sample));
      continue;
    }
    std::array<T, kWidth> lanes{};
    for (Index done = 0; done < head.step; done += kWidth) {
#pragma GCC unroll 4
      for (Index i = 0; i < kWidth; ++i) {
        const T size = std::abs(piece[done + i]);
        lanes[i] = lanes[i] > size ? lanes[i] : size;
      }
    }
    for (const T lane : lanes) peaks[cell] = std::max(peaks[cell], lane);
  }
  T largest = 0;
  for (const T peak : peaks) largest = std::max(largest, peak);
  head.unit = largest > 0 ? largest : 1;
  head.cells.resize(cells);
  for (Index cell = 0; cell < cells; ++cell) head.cells[cell] = peaks[cell] / head.unit;
  return head;
}

template <class T>
Strip strip_of(const Column& head, std::span<const T> trace) {
  const Extremes<T> extremes(trace, Strip::kMostPoints);
  Strip strip{head.name, head.delay_ms, std::ssize(trace), extremes.step, {}, {}, extremes.peak};
  for (const auto& [lowest, highest] : extremes.cells) {
    strip.lowest.push_back(lowest / extremes.unit());
    strip.highest.push_back(highest / extremes.unit());
  }
  return strip;
}

SpectrumMeter::SpectrumMeter(std::optional<double> interval_us)
    : window_(window_length(interval_us)), fft_(Device::cpu(1), {std::ssize(window_)}) {
  for (Index i = 0; i < std::ssize(window_); ++i) {
    window_[i] = std::sin(std::numbers::pi * (i + 0.5) / std::ssize(window_));
  }
}

template <class T>
std::vector<float> SpectrumMeter::measure(std::span<const T> trace, double rms) const {
  if (survey::is_flat(trace)) return {};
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

Spectrogram spectrogram_of(std::span<const double> signal) {
  constexpr Index kTimes = 400;
  constexpr Index kShortest = 128;
  constexpr double kLongestWindow = 2048;
  const Index samples = std::ssize(signal);
  const double rms = rms_of(signal);
  if (samples < kShortest || !(rms > 0)) return {};
  const double mean = sum_over(samples, [&](Index i) { return signal[i] / rms; }) / samples;
  // The sharpest line for a sweep over a part of the band.
  const Index window = std::llround(std::min(2.5 * std::sqrt(samples), kLongestWindow));
  const Index length = std::bit_ceil<std::size_t>(std::max<Index>(window, 1024));
  const Fft<float> fft(Device::cpu(1), {length});
  Spectrogram result{kTimes, length / 2 + 1};
  std::vector<float> piece(window);
  std::vector<std::complex<float>> spectrum(result.bins);
  for (Index time = 0; time < kTimes; ++time) {
    const Index first = (2 * time + 1) * samples / (2 * kTimes) - window / 2;
    for (Index i = 0; i < window; ++i) {
      const double weight = std::pow(std::sin(std::numbers::pi * (i + 0.5) / window), 3);
      piece[i] =
          first + i >= 0 && first + i < samples ? weight * (signal[first + i] / rms - mean) : 0;
    }
    fft.forward(View<const float, 2>(piece, {1, window}),
                View<std::complex<float>, 2>(spectrum, {1, result.bins}));
    for (const std::complex<float> bin : spectrum) result.power.push_back(std::norm(bin));
  }
  const float peak = std::ranges::max(result.power);
  constexpr float kRounding = 1e-12;
  if (peak < kRounding) return {};
  for (float& power : result.power) power /= peak;
  return result;
}

template double rms_of(std::span<const float>);
template double rms_of(std::span<const double>);
template Column column_of(Column, std::span<const float>);
template Column column_of(Column, std::span<const double>);
template Column sketch_of(Column, std::span<const float>);
template Column sketch_of(Column, std::span<const double>);
template Strip strip_of(const Column&, std::span<const float>);
template Strip strip_of(const Column&, std::span<const double>);
template std::vector<float> SpectrumMeter::measure(std::span<const float>, double) const;
template std::vector<float> SpectrumMeter::measure(std::span<const double>, double) const;

}  // namespace lagwise::qc
