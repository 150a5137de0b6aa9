#include "survey/signal.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>

namespace lagwise::survey {
namespace {

// Shares of the sweep's power.
constexpr double kFaint = 1e-4;
constexpr double kLive = 1e-2;
constexpr double kLoud = 0.4;
constexpr double kMostNoise = 0.15;

struct Stretch {
  Index first = 0;
  Index last = 0;  // one past
  Index size() const { return last - first; }
};

// Padding repeats one value, which a bias may have moved from zero.
Stretch without_padding(std::span<const double> values) {
  Stretch kept{0, std::ssize(values)};
  while (kept.last > 0 && values[kept.last - 1] == values.back()) --kept.last;
  if (kept.last == 0) return kept;
  while (values[kept.first] == values.front()) ++kept.first;
  if (kept.first == 1) kept.first = 0;
  if (kept.last + 1 == std::ssize(values) || kept.size() <= 0) kept.last = std::ssize(values);
  return kept;
}

double power(std::span<const float> samples) {
  return samples.empty() ? 0 : dot(samples, samples) / std::ssize(samples);
}

// The energy in cells of a few samples.
class Envelope {
 public:
  Envelope(const Signal& signal, Stretch whole)
      : whole_(whole), cell_(std::max<Index>(1, whole.size() / 512)) {
    cells_.reserve(whole.size() / cell_ + 1);
    for (Index at = whole.first; at < whole.last; at += cell_) {
      float sum = 0;
      for (const float x : signal.between(at, std::min(at + cell_, whole.last))) sum += x * x;
      cells_.push_back(sum);
    }
  }

  Index cell() const { return cell_; }

  // The stretch with the most energy beyond a steady power of `floor`.
  Stretch above(double floor) const {
    Stretch best;
    double most = 0, sum = 0;
    for (Index first = 0, i = 0; i < std::ssize(cells_); ++i) {
      sum += cells_[i] - floor * cell_;
      if (sum <= 0) {
        sum = 0;
        first = i + 1;
      } else if (sum > most) {
        most = sum;
        best = {first, i + 1};
      }
    }
    return {whole_.first + best.first * cell_,
            std::min(whole_.first + best.last * cell_, whole_.last)};
  }

  double centre(Stretch part) const {
    double sum = 0, moment = 0;
    for (Index i = (part.first - whole_.first) / cell_; whole_.first + i * cell_ < part.last; ++i) {
      sum += cells_[i];
      moment += cells_[i] * (i + 0.5);
    }
    return whole_.first + (sum > 0 ? cell_ * moment / sum : 0);
  }

 private:
  Stretch whole_;
  Index cell_;
  std::vector<float> cells_;
};

Index block_for(Stretch part) { return std::max<Index>(8, part.size() / 64); }

// The mean power, weighted by power, so that silence does not count.
double loud_power(const Signal& signal, Stretch whole) {
  const Index block = block_for(whole);
  double sum = 0, squares = 0;
  for (Index at = whole.first; at < whole.last; at += block) {
    const auto part = signal.between(at, std::min(at + block, whole.last));
    const double energy = dot(part, part);
    sum += energy;
    squares += energy * energy / block;
  }
  return squares / sum;
}

// Noise is weak and steady. A taper is weak too, but falls.
double tail_power(const Signal& signal, Stretch whole, double loud) {
  constexpr int kFewestTurns = 5;
  for (const Index parts : {8, 24, 72}) {
    const Index part = std::max<Index>(24, whole.size() / parts);
    if (3 * part > whole.size()) continue;
    const double last = power(signal.between(whole.last - part, whole.last));
    const double before = power(signal.between(whole.last - 2 * part, whole.last - part));
    const double tip = power(signal.between(whole.last - part / 3, whole.last));
    if (before >= 3 * last || last >= 10 * tip || std::max(before, last) >= kMostNoise * loud)
      continue;
    // Within a cycle or two, a taper's fall may not show.
    int turns = 0;
    for (Index i = whole.last - 2 * part; i + 2 < whole.last && turns < kFewestTurns; ++i) {
      const auto x = signal.between(i, i + 3);
      turns += (x[1] - x[0]) * (x[2] - x[1]) <= 0;
    }
    if (turns == kFewestTurns) return (before + last) / 2;
  }
  return 0;
}

// How far a taper may go on below `floor`, if it took `ramp` samples to fall there from kLoud.
// No usual taper leaves zero more slowly than a parabola.
Index hidden_tip(double floor, Index ramp) {
  const double share = std::min(std::pow(floor / kLoud, 0.25), 0.7);
  return std::lround(1.5 * std::max<Index>(ramp, 0) * share / (1 - share));
}

// The longer of the first two runs of one sign. A taper's tip may hide in a slow zero crossing.
template <class Iterator>
Index half_cycle(Iterator first, const Iterator& last) {
  Index longest = 0;
  for (int run = 0; run < 2 && first != last; ++run) {
    const Iterator next = std::find_if(first, last, [&](float x) { return x * *first <= 0; });
    longest = std::max<Index>(longest, next - first);
    first = next;
  }
  return longest;
}

}  // namespace

double bias_of(std::span<const double> values) {
  const Index count = std::ssize(values), parts = std::clamp<Index>(count / 32, 1, 31);
  std::vector<double> means;
  for (Index i = 0; i < parts; ++i) {
    const auto first = values.begin() + i * count / parts;
    const auto last = values.begin() + (i + 1) * count / parts;
    means.push_back(std::reduce(first, last) / (last - first));
  }
  const auto median = [&] {
    std::ranges::nth_element(means, means.begin() + parts / 2);
    return means[parts / 2];
  };
  const double bias = median();
  for (double& mean : means) mean = std::abs(mean - bias);
  return std::abs(bias) > 2 * median() ? bias : 0;
}

Signal::Signal(std::span<const double> values) : samples(values.size()) {
  const Stretch whole = without_padding(values);
  if (whole.size() <= 0) return;
  const auto kept = values.subspan(whole.first, whole.size());
  const double bias = bias_of(kept);
  const double peak = std::transform_reduce(
      kept.begin(), kept.end(), 0.0, [](double a, double b) { return std::max(a, b); },
      [bias](double x) { return std::abs(x - bias); });
  if (!std::isnormal(peak)) return;
  std::ranges::transform(kept, samples.begin() + whole.first, [bias, gain = 1 / peak](double x) {
    return static_cast<float>((x - bias) * gain);
  });

  const double loud = loud_power(*this, whole);
  level = peak * std::sqrt(loud);
  noise = tail_power(*this, whole, loud) / loud;
  const Envelope envelope(*this, whole);
  const double over_noise = std::min(4 * noise, (1 + noise) / 2);
  const double live_floor = std::max(kLive, over_noise), faint_floor = std::max(kFaint, over_noise);
  const Stretch full = envelope.above(loud * std::max(kLoud, over_noise));
  const Stretch live = envelope.above(loud * live_floor);
  const Stretch faint = envelope.above(loud * faint_floor);
  const Index margin = 2 * envelope.cell() + 4;
  const Index first = std::max(live.first - hidden_tip(live_floor, full.first - live.first),
                               faint.first - hidden_tip(faint_floor, full.first - faint.first));
  const Index last = std::min(live.last + hidden_tip(live_floor, live.last - full.last),
                              faint.last + hidden_tip(faint_floor, faint.last - full.last));
  const auto inside = between(live.first, live.last);
  const Index before = margin + half_cycle(inside.begin(), inside.end()) / 2;
  const Index after = margin + half_cycle(inside.rbegin(), inside.rend()) / 2;
  start = {live.first, std::clamp(first - before, whole.first, live.first),
           full.first - live.first};
  end = {live.last, std::clamp(last + after, live.last, whole.last), live.last - full.last};
  precision = envelope.cell();

  const auto sweep = between(start.outer, end.outer);
  energy = dot(sweep, sweep);
  centre = envelope.centre({start.outer, end.outer});
  const Index block = block_for(live);
  for (Index at = live.first + 4 * block; at + 5 * block <= live.last; at += block) {
    if (power(between(at, at + block)) < loud * std::max(kFaint, 2 * noise)) gap += block;
  }
}

bool Signal::oscillates() const {
  constexpr int kFewestSwings = 4;
  constexpr Index kLongestPulse = 64;
  if (level == 0) return false;
  const auto live = between(start.inner, end.inner);
  const auto loud = between(start.inner + std::max<Index>(start.ramp, 0),
                            end.inner - std::max<Index>(end.ramp, 0));
  const double threshold = 0.5 * std::sqrt(power(loud));
  int swings = -1;
  float side = 0;
  for (const float x : live) {
    if (std::abs(x) <= threshold || x * side > 0) continue;
    side = x;
    if (++swings < kFewestSwings) continue;
    // A pseudo-random sweep is loud only in patches.
    return std::ssize(loud) > kLongestPulse || duration() > 2 * kLongestPulse || is_white();
  }
  return false;
}

bool Signal::is_white() const {
  const auto live = between(start.inner, end.inner);
  if (live.size() < 3) return false;
  // For a sinusoid of any frequency, this is at least 0.66.
  return std::hypot(dot(live, live.subspan(1)), dot(live, live.subspan(2))) < 0.6 * dot(live, live);
}

double dot(std::span<const float> a, std::span<const float> b) {
  // Separate sums let the compiler use vectors, and short runs keep float's rounding small.
  constexpr std::size_t kLanes = 8, kRun = 1024;
  const std::size_t count = std::min(a.size(), b.size());
  double total = 0;
  std::size_t i = 0;
  while (i + kLanes <= count) {
    std::array<float, kLanes> sums{};
    for (const std::size_t stop = std::min(i + kRun, count); i + kLanes <= stop; i += kLanes) {
      for (std::size_t k = 0; k < kLanes; ++k) sums[k] += a[i + k] * b[i + k];
    }
    total += std::reduce(sums.begin(), sums.end());
  }
  for (; i < count; ++i) total += a[i] * b[i];
  return total;
}

Fft<float> fft_of_at_least(Index points) {
  const auto size = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(points)));
  const auto plan = [size] { return Fft<float>(Device::cpu(1), {size}); };
  constexpr Index kLargestKept = Index{1} << 18;
  if (size > kLargestKept) return plan();
  static std::mutex mutex;
  static std::map<Index, Fft<float>> plans;
  const std::scoped_lock lock(mutex);
  if (!plans.contains(size)) plans.emplace(size, plan());
  return plans.at(size);
}

}  // namespace lagwise::survey
