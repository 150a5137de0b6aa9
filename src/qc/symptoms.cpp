#include "qc/symptoms.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>

#include "qc/lanes.hpp"

namespace lagwise::qc {
namespace {

constexpr Index kFewestSamples = 64;

/// One value other than 0, which a mute leaves, for a quarter of the trace.
template <class T>
std::optional<Diagnosis> find_stuck(std::span<const T> trace, Index repeats) {
  const Index least = std::max(std::ssize(trace) / 4, kFewestSamples / 2);
  if (repeats + 1 < least) return std::nullopt;
  Index longest = 0;
  for (Index i = 1, run = 1; i < std::ssize(trace); ++i) {
    run = trace[i] == trace[i - 1] && trace[i] != 0 ? run + 1 : 1;
    longest = std::max(longest, run);
  }
  if (longest < least) return std::nullopt;
  return Diagnosis{Symptom::stuck, static_cast<double>(longest) / trace.size()};
}

template <class T>
double silence_of(std::span<const T> trace) {
  Index longest = 0;
  Index run = 0;
  for (auto at = std::ranges::find_if(trace, [](T x) { return x != 0; }); at != trace.end(); ++at) {
    run = *at == 0 ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  return static_cast<double>(longest) / trace.size();
}

/// More samples lie on a rail than just inside it.
template <class T>
std::optional<Diagnosis> find_clipping(std::span<const T> trace, T lowest, T highest) {
  constexpr Index kFewestClipped = 6;
  constexpr T kJustInside = 0.025;
  // A signal of a few counts sits on its extremes too.
  constexpr T kFewestCounts = 200;
  const Index samples = std::ssize(trace);
  const T range = highest - lowest;
  Index clipped = 0;
  for (const T rail : {lowest, highest}) {
    const Index on = sum_over(samples, [&](Index i) { return int{trace[i] == rail}; });
    if (rail == 0 || on < kFewestClipped / 2) continue;
    const Index near = sum_over(
        samples, [&](Index i) { return int{std::abs(trace[i] - rail) < kJustInside * range}; });
    if (2 * on > near) clipped += on;
  }
  if (clipped < kFewestClipped) return std::nullopt;
  const auto is_fine_step = [&](T one, T next) {
    return one != next && std::abs(next - one) * kFewestCounts < range;
  };
  if (std::ranges::adjacent_find(trace, is_fine_step) == trace.end()) return std::nullopt;
  return Diagnosis{Symptom::clipped, static_cast<double>(clipped) / samples};
}

/// The largest sample stands alone, or with a few like it, where a wave would have lobes of every
/// size near it.
template <class T>
std::optional<Diagnosis> find_spike(std::span<const T> trace, T peak, T mean, double deviation) {
  constexpr double kLeastRatio = 5;
  constexpr double kMostRatio = 1e6;
  constexpr Index kWidth = 2;
  constexpr Index kReach = 32;
  constexpr Index kLongestBurst = 8;
  const double height = std::abs(peak - mean);
  if (height < kLeastRatio * deviation) return std::nullopt;
  const Index at = std::ranges::find(trace, peak) - trace.begin();
  double around = height / kMostRatio;
  std::array<double, 2 * kReach + 1> sizes{};
  for (Index i = std::max<Index>(at - kReach, 0); i < std::min(at + kReach + 1, std::ssize(trace));
       ++i) {
    const double size = sizes[i - at + kReach] = std::abs(trace[i] - mean);
    if (std::abs(i - at) > kWidth) around = std::max(around, size);
  }
  if (height >= kLeastRatio * around) return Diagnosis{Symptom::spiky, height / around};
  std::ranges::partial_sort(sizes, sizes.begin() + kLongestBurst + 1, std::greater());
  for (Index count = 2; count <= kLongestBurst && kLeastRatio * sizes[count - 1] >= height;
       ++count) {
    // Beyond any gap in the lobes of a sharp wavelet.
    if (sizes[count - 1] < 2 * kLeastRatio * sizes[count]) continue;
    return Diagnosis{Symptom::spiky, std::min(height / sizes[count], kMostRatio)};
  }
  return std::nullopt;
}

}  // namespace

Inspector::Inspector(std::optional<double> interval_us) {
  constexpr double kShortestUs = 10;
  if (!interval_us || *interval_us < kShortestUs) return;
  const double rate = 1e6 / *interval_us;
  for (const int hertz : {50, 60, 150, 180, 100, 120}) {
    if (hertz > 0.49 * rate) continue;
    Mains& mains = mains_.emplace_back(Mains{hertz});
    for (Index i = 0; i < std::llround(rate); ++i) {
      mains.cosines.push_back(std::cos(2 * std::numbers::pi * hertz * i / rate));
      mains.sines.push_back(std::sin(2 * std::numbers::pi * hertz * i / rate));
    }
  }
}

// A sweep passes the line's frequency once, but hum is there at the start, the middle and the end.
template <class T>
std::optional<Diagnosis> Inspector::find_hum(std::span<const T> trace, T mean,
                                             double deviation) const {
  constexpr double kLeastShare = 0.2;
  for (const Mains& mains : mains_) {
    const Index second = std::ssize(mains.sines);
    const Index length = std::min(second, std::ssize(trace) / 2);
    if (length < second / 2) break;
    double share = 1;
    for (Index place = 0; place < 3 && share >= kLeastShare; ++place) {
      const T* piece = &trace[(std::ssize(trace) - length) * place / 2];
      const auto project = [&](const std::vector<float>& wave) {
        return sum_over(length, [&](Index i) { return (piece[i] - mean) * wave[i]; }) / deviation /
               length;
      };
      share = std::min(
          share, 2 * (std::pow(project(mains.cosines), 2) + std::pow(project(mains.sines), 2)));
    }
    if (share >= kLeastShare) return Diagnosis{Symptom::humming, share, mains.hertz};
  }
  return std::nullopt;
}

template <class T>
Inspection Inspector::inspect(std::span<const T> trace, double rms) const {
  const Index samples = std::ssize(trace);
  // Beyond this, sums of squares could overflow or vanish.
  const double largest = sizeof(T) == sizeof(float) ? 1e14 : 1e140;
  if (samples < kFewestSamples || rms > largest || rms < 1 / largest) return {.deviation = rms};
  const auto [lowest, highest] = extremes_of(trace);
  if (lowest == highest) return {Diagnosis{Symptom::stuck, 1}};

  const T mean = sum_over(samples, [&](Index i) { return trace[i]; }) / samples;
  double variance = rms * rms - double{mean} * mean;
  if (variance < rms * rms / 100) {  // a large bias has cancelled its digits
    variance =
        sum_over(samples, [&](Index i) { return (trace[i] - mean) * (trace[i] - mean); }) / samples;
  }
  Inspection result{.deviation = std::sqrt(variance)};
  if (variance == 0) return {.deviation = rms};

  const Index repeats =
      sum_over(samples - 1, [&](Index i) { return int{trace[i] == trace[i + 1]}; });
  if (repeats > samples / 8) result.silence = silence_of(trace);
  result.diagnosis = find_stuck(trace, repeats);
  if (!result.diagnosis && repeats > 1) result.diagnosis = find_clipping(trace, lowest, highest);
  if (!result.diagnosis) {
    result.diagnosis = find_spike(trace, highest - mean > mean - lowest ? highest : lowest, mean,
                                  result.deviation);
  }
  if (!result.diagnosis) result.diagnosis = find_hum(trace, mean, result.deviation);
  return result;
}

template Inspection Inspector::inspect(std::span<const float>, double) const;
template Inspection Inspector::inspect(std::span<const double>, double) const;

}  // namespace lagwise::qc
