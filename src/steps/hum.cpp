#include "steps/hum.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "core/integers.hpp"
#include "core/prediction/signal.hpp"
#include "lagwise/cholesky.hpp"

namespace lagwise::steps {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
// Noise or a sweep makes a line that stands out this far in about one trace of a thousand.
constexpr double kSignificance = 12;
constexpr int kMostFits = 4;
constexpr int kMostRounds = 32;

// values[j] = first * step^j, by doubling, so that the products do not wait for each other.
void fill_powers(Complex first, Complex step, std::span<Complex> values) {
  values[0] = first;
  for (std::size_t done = 1; done < values.size(); done *= 2, step = times(step, step)) {
    const std::size_t count = std::min(done, values.size() - done);
    for (std::size_t j = 0; j < count; ++j) values[done + j] = times(values[j], step);
  }
}

// Long blocks are cheap, but the top harmonic must turn little in one, and it takes a few dozen to
// tell a line from its surroundings.
Index block_for(const HumRule& rule, Index samples) {
  const double seconds = std::min(0.26, 0.25 / (kHumLeewayHz * rule.harmonics(samples)));
  const auto longest =
      static_cast<Index>(std::min(seconds / rule.interval_seconds, samples / 32.0));
  return std::max<Index>(longest / cpu::kEditGrain, 1) * cpu::kEditGrain;
}

}  // namespace

Index HumRule::harmonics(Index samples) const {
  const double seconds = samples * interval_seconds;
  if (hz * seconds < kFewestHumCycles) return 0;
  const double highest_hz = (1 / interval_seconds - kFewestHumCycles / seconds) / 2;
  return static_cast<Index>(
      std::clamp<double>(highest_hz / (hz + kHumLeewayHz), 0, most_harmonics));
}

template <class T>
HumRemover<T>::HumRemover(const HumRule& rule, Index samples)
    : samples_(samples),
      harmonics_(rule.harmonics(samples)),
      leeway_(kTurn * kHumLeewayHz * rule.interval_seconds),
      block_(block_for(rule, samples)),
      blocks_(detail::divide_up(samples, block_)),
      fft_(Device::cpu(1), {points_for(3 * blocks_)}),
      sums_(harmonics_ * blocks_),
      amplitudes_(harmonics_ + 1),
      turns_(std::max(block_, blocks_)),
      narrow_sums_(sums_.size()),
      spectra_(harmonics_ * fft_.size()[0]),
      by_block_(2 * sums_.size()),
      residual_(samples) {
  for (Waves* waves : {&nominal_, &tuned_}) {
    waves->rows = cpu::AlignedBuffer<T>(2 * harmonics_ * block_);
    waves->phases.resize(sums_.size());
  }
  for (Index first = 0; first < samples; first += block_) {
    times_.push_back((first + std::min(first + block_, samples) - samples) / 2.0);
  }
  tune(nominal_, kTurn * rule.hz * rule.interval_seconds);
}

template <class T>
void HumRemover<T>::tune(Waves& waves, double frequency) {
  waves.frequency = frequency;
  const Complex per_half_sample = std::polar(1.0, frequency / 2);
  const Complex per_block = std::polar(1.0, frequency * block_);
  const Complex at_start = std::polar(1.0, frequency * (block_ - samples_) / 2);
  Complex half_step = 1;
  Complex block_step = 1;
  Complex start = 1;
  const Index half = block_ / 2;
  for (Index k = 0; k < harmonics_; ++k) {
    half_step = times(half_step, per_half_sample);
    block_step = times(block_step, per_block);
    start = times(start, at_start);
    fill_powers(start, block_step, std::span(waves.phases).subspan(k * blocks_, blocks_));
    fill_powers(half_step, times(half_step, half_step), std::span(turns_).first(half));
    T* const cosines = waves.rows.data() + 2 * k * block_ + half;
    T* const sines = cosines + block_;
    for (Index t = 0; t < half; ++t) {
      cosines[-1 - t] = cosines[t] = static_cast<T>(turns_[t].real());
      sines[t] = static_cast<T>(turns_[t].imag());
      sines[-1 - t] = -sines[t];
    }
  }
}

// The sums of (x - mean) exp(-i k w t) over each block, for some of the harmonics.
template <class T>
void HumRemover<T>::take_sums(std::span<const T> trace, T mean, const Waves& waves, Index first,
                              Index count) {
  kernels_.project(trace, mean, {waves.rows.data() + 2 * first * block_, count, block_},
                   by_block_.data());
  if (&waves == &nominal_) {
    scale_ = detail::scale_for(std::transform_reduce(
        by_block_.begin(), by_block_.end(), T{0}, [](T a, T b) { return std::max(a, b); },
        [](T sum) { return std::abs(sum); }));
  }
  const double scale = scale_;
  const Index blocks = blocks_;
  for (Index k = 0; k < count; ++k) {
    const T* pair = &by_block_[2 * k];
    const Complex* const phases = &waves.phases[(first + k) * blocks];
    Complex* const sums = &sums_[(first + k) * blocks];
    for (Index b = 0; b < blocks; ++b, pair += 2 * count) {
      sums[b] = std::conj(times({pair[0] * scale, pair[1] * scale}, phases[b]));
    }
  }
}

// The offset from the nominal frequency at which any one harmonic is strongest.
template <class T>
double HumRemover<T>::strongest_line() {
  const Index points = fft_.size()[0];
  std::ranges::copy(sums_, narrow_sums_.begin());
  fft_.forward(View<const std::complex<float>, 2>(narrow_sums_, {harmonics_, blocks_}),
               View<std::complex<float>, 2>(spectra_, {harmonics_, points}));
  const auto power = [&](Index k, Index bin) -> double {
    const std::complex<float> value = spectra_[k * points + (bin & (points - 1))];
    return value.real() * value.real() + value.imag() * value.imag();
  };
  double most = 0;
  double offset = 0;
  for (Index k = 0; k < harmonics_; ++k) {
    const double per_bin = kTurn / (points * block_ * (k + 1));
    const Index reach = std::min<Index>(std::lround(leeway_ / per_bin) + 1, points / 2);
    for (Index bin = -reach; bin <= reach; ++bin) {
      const double here = power(k, bin);
      if (here <= most) continue;
      most = here;
      const double below = power(k, bin - 1);
      const double above = power(k, bin + 1);
      const bool is_peak = here > below && here > above;
      offset =
          (bin + (is_peak ? (above - below) / (4 * here - 2 * above - 2 * below) : 0)) * per_bin;
    }
  }
  return offset;
}

// One step of Newton's method towards the most power in all the harmonics together.
template <class T>
double HumRemover<T>::refine(double offset, bool& is_significant) {
  const Complex per_block = std::polar(1.0, -offset * block_);
  Complex step = 1;
  double slope = 0;
  double curvature = 0;
  for (Index k = 0; k < harmonics_; ++k) {
    step = times(step, per_block);
    fill_powers(1, step, std::span(turns_).first(blocks_));
    // The last block is short, so its middle comes early.
    const double early = time_of(0) + (blocks_ - 1) * block_ - time_of(blocks_ - 1);
    turns_[blocks_ - 1] *= std::polar(1.0, (k + 1) * offset * early);
    Complex line;
    Complex moment;
    double energy = 0;
    for (Index b = 0; b < blocks_; ++b) {
      const Complex sum = times(sums_[k * blocks_ + b], turns_[b]);
      line += sum;
      moment += time_of(b) * sum;
      energy += std::norm(sum);
    }
    // Fisher's test: the line's share of the power in the band that the blocks pass.
    const double share = std::norm(line) / (blocks_ * energy);
    is_significant = is_significant || share > 1 - std::exp(-kSignificance / (blocks_ - 1));
    slope += (k + 1) * times(std::conj(line), moment).imag();
    curvature += (k + 1) * (k + 1) * std::norm(line);
  }
  return offset + slope / (curvature * samples_ * samples_ / 12);
}

// The normal equations are nearly diagonal, so the Gauss-Seidel method gains a digit in each round.
template <class T>
void HumRemover<T>::solve() {
  const double half = tuned_.frequency / 2;
  std::vector<double> overlaps(2 * harmonics_ + 1, 0);
  for (Index m = 1; m <= 2 * harmonics_; ++m) {
    overlaps[m] = std::sin(m * half * samples_) / (std::sin(m * half) * samples_);
  }
  std::vector<Complex> lines(harmonics_ + 1);
  for (Index k = 0; k < harmonics_; ++k) {
    for (Index b = 0; b < blocks_; ++b) lines[k + 1] += sums_[k * blocks_ + b];
    lines[k + 1] /= static_cast<double>(samples_);
  }
  amplitudes_ = lines;
  constexpr double kSettled = std::numeric_limits<T>::epsilon();
  double change = 1;
  double size = 0;
  for (int round = 0; round < kMostRounds && change > kSettled * kSettled * size; ++round) {
    change = size = 0;
    for (Index k = 0; k <= harmonics_; ++k) {
      Complex amplitude = lines[k] - overlaps[k] * amplitudes_[0];
      for (Index m = 1; m <= harmonics_; ++m) {
        amplitude -= overlaps[std::abs(m - k)] * amplitudes_[m] +
                     overlaps[m + k] * std::conj(amplitudes_[m]);
      }
      change += std::norm(amplitude - amplitudes_[k]);
      size += std::norm(amplitude);
      amplitudes_[k] = amplitude;
    }
  }
}

template <class T>
void HumRemover<T>::subtract(std::span<const T> trace) {
  for (Index k = 0; k < harmonics_; ++k) {
    const Complex amplitude = 2.0 * amplitudes_[k + 1] / scale_;
    for (Index b = 0; b < blocks_; ++b) {
      const Complex weight = times(amplitude, tuned_.phases[k * blocks_ + b]);
      by_block_[2 * (b * harmonics_ + k)] = static_cast<T>(weight.real());
      by_block_[2 * (b * harmonics_ + k) + 1] = static_cast<T>(-weight.imag());
    }
  }
  kernels_.subtract(trace, {tuned_.rows.data(), harmonics_, block_}, by_block_.data(),
                    residual_.data());
}

// The Gauss-Newton step in frequency, by the harmonic that shows it best. It is 0 if it is within
// two standard deviations of what the signal alone would give, and so might as well harm as help.
template <class T>
double HumRemover<T>::correction(T mean) {
  Index k = 1;
  for (Index m = 2; m <= harmonics_; ++m) {
    if (m * m * std::norm(amplitudes_[m]) > k * k * std::norm(amplitudes_[k])) k = m;
  }
  take_sums(residual_, static_cast<T>(mean + amplitudes_[0].real() / scale_), tuned_, k - 1, 1);
  Complex moment;
  double energy = 0;
  for (Index b = 0; b < blocks_; ++b) {
    moment += time_of(b) * sums_[(k - 1) * blocks_ + b];
    energy += std::norm(sums_[(k - 1) * blocks_ + b]);
  }
  const double slope = times(std::conj(amplitudes_[k]), moment).imag();
  const double curvature = std::norm(amplitudes_[k]) * samples_ * samples_ / 12;
  return slope * slope > 2 * curvature * energy ? slope / (k * curvature * samples_) : 0;
}

template <class T>
bool HumRemover<T>::remove(std::span<T> trace) {
  const auto mean = static_cast<T>(kernels_.mean(trace));
  take_sums(trace, mean, nominal_, 0, harmonics_);
  bool is_significant = false;
  double offset = refine(strongest_line(), is_significant);
  if (!is_significant || !std::isfinite(offset)) return false;
  for (int fit = 1;; ++fit) {
    tune(tuned_, nominal_.frequency + std::clamp(offset, -1.25 * leeway_, 1.25 * leeway_));
    take_sums(trace, mean, tuned_, 0, harmonics_);
    solve();
    subtract(trace);
    if (fit == kMostFits) break;
    const double change = correction(mean);
    if (change == 0) break;
    offset += change;
  }
  std::ranges::copy(residual_, trace.begin());
  return true;
}

template <class T>
void HumRemover<T>::check(std::span<const T> before, std::span<const T> after, Index seed,
                          Judge& judge) const {
  const Index order = 2 * harmonics_ + 1;
  std::vector<double> waves(order, 1);
  const auto take_waves = [&](Complex first) {
    Complex wave = 1;
    for (Index i = 1; i < order; i += 2) {
      wave = times(wave, first);
      waves[i] = wave.real();
      waves[i + 1] = wave.imag();
    }
  };
  std::vector<double> products(order * order);
  std::vector<double> weights(order);
  double peak = 0;
  const Complex step = std::polar(1.0, tuned_.frequency);
  Complex fundamental = 1;
  for (Index t = 0; t < samples_; ++t, fundamental = times(fundamental, step)) {
    take_waves(fundamental);
    peak = std::max<double>(peak, std::abs(before[t]));
    for (Index i = 0; i < order; ++i) {
      weights[i] += waves[i] * (before[t] * scale_);
      for (Index j = 0; j <= i; ++j) products[i * order + j] += waves[i] * waves[j];
    }
  }
  const Cholesky<double> equations(Device::cpu(1), View<const double, 2>(products, {order, order}),
                                   {.triangle = Triangle::lower});
  equations.solve(View<const double, 1>(weights), View<double, 1>(weights));
  // Phases of up to the trace's length in radians are rounded in float64.
  const double roundings =
      8 * std::numeric_limits<T>::epsilon() + 4 * samples_ * std::numeric_limits<double>::epsilon();
  const double bound = order * (roundings * peak + 1024 * std::numeric_limits<T>::min());
  for (const Index t : choose_outputs(after, seed)) {
    take_waves(std::polar(1.0, tuned_.frequency * t));
    double exact = before[t];
    for (Index i = 1; i < order; ++i) exact -= weights[i] / scale_ * waves[i];
    judge("sample", t + 1, std::abs(after[t] - exact), bound);
  }
}

template class HumRemover<float>;
template class HumRemover<double>;

}  // namespace lagwise::steps
