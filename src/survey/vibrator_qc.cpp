#include "survey/vibrator_qc.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "lagwise/fft.hpp"
#include "survey/flat.hpp"
#include "survey/peak.hpp"

namespace lagwise::survey {
namespace {

using Complex = std::complex<double>;
using std::numbers::pi;

// A cosine and a sine for each harmonic.
constexpr Index kTerms = Index{2} * VibratorMeter::kHarmonics;
constexpr Index kFewestSamples = 2 * kTerms;
constexpr double kLeastDrive = 0.25;
constexpr double kFewestCycles = 1.5;
// In cycles per sample. Nearer to the Nyquist frequency, a harmonic's sine vanishes.
constexpr double kHighestHarmonic = 0.45;
// The envelope of band-limited noise scatters by half of its mean, and a sweep's hardly at all.
constexpr double kRoughestSweep = 0.2;

/// Without its mean, and divided by `unit`. Zeros, with a unit of 0, if it is flat or not finite.
struct Centred {
  std::vector<double> samples;
  double unit = 0;
};

Centred centred(std::span<const double> trace) {
  Centred result{std::vector<double>(trace.size())};
  const bool is_finite = std::ranges::all_of(trace, [](double x) { return std::isfinite(x); });
  if (!is_finite || is_flat(trace)) {
    return result;
  }
  result.unit = peak_of(trace);
  std::ranges::transform(trace, result.samples.begin(), [&](double x) { return x / result.unit; });
  const double mean = std::reduce(result.samples.begin(), result.samples.end()) / trace.size();
  for (double& sample : result.samples) sample -= mean;
  return result;
}

std::vector<double> hilbert_transform(std::vector<double> samples) {
  const Index length = std::bit_ceil(samples.size() + samples.size() / 2);
  const Fft<double> fft(Device::cpu(1), {length});
  std::vector<Complex> spectrum(length / 2 + 1);
  const View<double, 2> in_time(samples, {1, std::ssize(samples)});
  const View<Complex, 2> in_frequency(spectrum, {1, std::ssize(spectrum)});
  fft.forward(in_time, in_frequency);
  for (Complex& bin : spectrum) bin = {bin.imag(), -bin.real()};
  spectrum.front() = spectrum.back() = 0;
  fft.inverse(in_frequency, in_time);
  return samples;
}

/// The scatter about a straight line, which a taper follows, over the mean.
double roughness(std::span<const double> envelope) {
  const auto count = static_cast<double>(envelope.size());
  double sum = 0;
  double squares = 0;
  double moment = 0;
  for (Index i = 0; i < std::ssize(envelope); ++i) {
    sum += envelope[i];
    squares += envelope[i] * envelope[i];
    moment += envelope[i] * (i - (count - 1) / 2);
  }
  const double explained = sum * sum / count + 12 * moment * moment / (count * (count * count - 1));
  return std::sqrt(std::max(squares - explained, 0.0) * count) / sum;
}

template <class Measure>
std::optional<MeanAndPeak> summarise(const std::vector<VibratorWindow>& windows,
                                     const Measure& measure) {
  MeanAndPeak result;
  Index count = 0;
  for (const VibratorWindow& window : windows) {
    const std::optional<double> value = std::invoke(measure, window);
    if (!value) continue;
    result.mean += (std::abs(*value) - result.mean) / ++count;
    result.peak = std::max(result.peak, std::abs(*value));
  }
  return count > 0 ? std::optional(result) : std::nullopt;
}

}  // namespace

void remove_rotation(VibratorQuality& quality) {
  Complex sum = 0;
  for (const VibratorWindow& window : quality.windows)
    sum += std::polar(window.force, window.phase_degrees * pi / 180);
  for (VibratorWindow& window : quality.windows) {
    window.phase_degrees = std::remainder(window.phase_degrees - std::arg(sum) * 180 / pi, 360);
  }
  quality.phase_degrees =
      summarise(quality.windows, &VibratorWindow::phase_degrees).value_or(MeanAndPeak{});
}

VibratorMeter::VibratorMeter(std::span<const double> reference, double interval_us)
    : interval_seconds_(interval_us / 1e6) {
  Centred signal = centred(reference);
  if (signal.unit == 0) return;
  cosines_ = std::move(signal.samples);
  sines_ = hilbert_transform(cosines_);
  envelope_.resize(cosines_.size());
  for (Index i = 0; i < std::ssize(envelope_); ++i) {
    envelope_[i] = std::sqrt(cosines_[i] * cosines_[i] + sines_[i] * sines_[i]);
    if (envelope_[i] == 0) continue;
    cosines_[i] /= envelope_[i];
    sines_[i] /= envelope_[i];
  }
  choose_windows();
  if (!windows_.empty()) factor_windows();
}

void VibratorMeter::choose_windows() {
  const Index samples = std::ssize(envelope_);
  const double exact_length = kWindowSeconds / interval_seconds_;
  if (exact_length < kFewestSamples || exact_length > 2.0 * samples) return;
  const Index length = std::llround(exact_length);
  double strongest = 0;
  for (Index first = 0; first + length / 2 <= samples; first += length) {
    Window window{first, std::min(length, samples - first)};
    double energy = 0;
    double fourth_powers = 0;
    Complex turn = 0;
    for (Index i = first; i < first + window.samples; ++i) {
      const double power = envelope_[i] * envelope_[i];
      energy += power;
      fourth_powers += power * power;
      if (i == first) continue;
      turn += power * Complex(cosines_[i], sines_[i]) * Complex(cosines_[i - 1], -sines_[i - 1]);
    }
    const double cycles_per_sample = std::arg(turn) / (2 * pi);
    window.hertz = cycles_per_sample / interval_seconds_;
    window.drive = std::sqrt(energy / window.samples);
    strongest = std::max(strongest, window.drive);
    // The sweep may fill only a part of the window.
    const double cycles = cycles_per_sample * energy * energy / fourth_powers;
    if (!(cycles >= kFewestCycles)) continue;
    window.harmonics = std::clamp<double>(kHighestHarmonic / cycles_per_sample, 1, kHarmonics);
    windows_.push_back(window);
  }
  std::erase_if(windows_, [&](const Window& each) { return each.drive < kLeastDrive * strongest; });

  // Where all frequencies sound at once, the harmonics of one are the fundamentals of others.
  const Index rough = std::ranges::count_if(windows_, [&](const Window& window) {
    return roughness(std::span(envelope_).subspan(window.first, window.samples)) > kRoughestSweep;
  });
  if (2 * rough <= std::ssize(windows_)) return;
  for (Window& window : windows_) window.harmonics = 1;
}

void VibratorMeter::sum_powers(const Window& window, std::span<const double> weights,
                               std::span<Complex> sums) const {
  std::vector<double> real(weights.begin(), weights.end());
  std::vector<double> imaginary(weights.size());
  const double* cosines = &cosines_[window.first];
  const double* sines = &sines_[window.first];
  for (Complex& sum : sums) {
    sum = {std::reduce(real.begin(), real.end()), std::reduce(imaginary.begin(), imaginary.end())};
    for (Index i = 0; i < window.samples; ++i) {
      const double turned = real[i] * cosines[i] - imaginary[i] * sines[i];
      imaginary[i] = real[i] * sines[i] + imaginary[i] * cosines[i];
      real[i] = turned;
    }
  }
}

// A product of two harmonics is the harmonics of their sum and their difference.
void VibratorMeter::factor_windows() {
  std::vector<double> matrices(windows_.size() * kTerms * kTerms);
  std::vector<double> power;
  double* matrix = matrices.data();
  for (const Window& window : windows_) {
    power.assign(&envelope_[window.first], &envelope_[window.first] + window.samples);
    for (double& value : power) value *= value / 2;
    std::array<Complex, kTerms + 1> sums{};
    sum_powers(window, power, std::span(sums).first(2 * window.harmonics + 1));
    for (Index k = 0; k < window.harmonics; ++k) {
      for (Index j = 0; j <= k; ++j) {
        const Complex plus = sums[k + j + 2];
        const Complex minus = sums[k - j];
        double* block = matrix + 2 * k * kTerms + 2 * j;
        block[0] = minus.real() + plus.real();
        block[1] = plus.imag() - minus.imag();
        block[kTerms] = plus.imag() + minus.imag();
        block[kTerms + 1] = minus.real() - plus.real();
      }
    }
    // This also gives the terms that are not fitted a solution of 0.
    constexpr double kRidge = 1e-9;
    for (Index i = 0; i < kTerms; ++i) matrix[i * (kTerms + 1)] += kRidge * sums[0].real();
    matrix += kTerms * kTerms;
  }
  normal_equations_.emplace(Device::cpu(1),
                            View<const double, 3>(matrices, {std::ssize(windows_), kTerms, kTerms}),
                            CholeskyOptions{Triangle::lower, OnFailure::report});
}

std::optional<VibratorQuality> VibratorMeter::measure(std::span<const double> force,
                                                      Index start) const {
  if (!normal_equations_) return std::nullopt;
  const Centred signal = centred(force);
  std::vector<double> terms(windows_.size() * kTerms);
  std::vector<double> weights;
  double* row = terms.data();
  for (const Window& window : windows_) {
    weights.assign(window.samples, 0);
    const Index end = std::min(window.first + window.samples, start + std::ssize(force));
    for (Index i = std::max(window.first, start); i < end; ++i) {
      weights[i - window.first] = envelope_[i] * signal.samples[i - start];
    }
    std::array<Complex, kHarmonics + 1> sums{};
    sum_powers(window, weights, std::span(sums).first(window.harmonics + 1));
    for (Index k = 0; k < window.harmonics; ++k) {
      row[2 * k] = sums[k + 1].real();
      row[2 * k + 1] = sums[k + 1].imag();
    }
    row += kTerms;
  }
  const View<double, 2> rows(terms, {std::ssize(windows_), kTerms});
  normal_equations_->solve(rows, rows);

  VibratorQuality quality;
  row = terms.data();
  for (const Window& window : windows_) {
    const Complex fundamental(row[0], -row[1]);
    const double size = std::abs(fundamental);
    const double harmonics = std::sqrt(std::inner_product(row + 2, row + kTerms, row + 2, 0.0));
    VibratorWindow result{.seconds = (window.first + window.samples / 2.0) * interval_seconds_,
                          .hertz = window.hertz,
                          .phase_degrees = size > 0 ? std::arg(fundamental) * 180 / pi : 0,
                          .force = size * window.drive * signal.unit};
    if (window.harmonics > 1 && size > 0) {
      result.distortion = std::min(harmonics / size, kMostDistortion);
    }
    quality.windows.push_back(result);
    row += kTerms;
  }
  quality.phase_degrees =
      summarise(quality.windows, &VibratorWindow::phase_degrees).value_or(MeanAndPeak{});
  quality.force = summarise(quality.windows, &VibratorWindow::force).value_or(MeanAndPeak{});
  quality.distortion = summarise(quality.windows, &VibratorWindow::distortion);
  return quality;
}

}  // namespace lagwise::survey
