#include "plan/network/score_summary.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace lagwise::detail {
namespace {

// Bins from -bound to bound. Each is narrower than the promised error of a score.
constexpr int kBins = 1 << 15;

/// Where a rising function on [0, kBins] reaches `wanted`.
template <class Rising>
double bisect(const Rising& rising, double wanted) {
  double place = 0;
  for (int halvings = 1; halvings <= 40; ++halvings) {
    const double step = std::ldexp(kBins, -halvings);
    if (rising(place + step) < wanted) place += step;
  }
  return place;
}

}  // namespace

template <class T>
ScoreSummary<T>::ScoreSummary(double bound, PeakRule<T> rule, Index most)
    : bound_(bound), histogram_(kBins), rule_(rule), most_(most) {}

template <class T>
void ScoreSummary<T>::add(Index first_lag, std::span<const T> scores) {
  constexpr T kUnknown = std::numeric_limits<T>::quiet_NaN();
  if (bound_ == 0) return;
  const double bins_per_unit = kBins / (2 * bound_);
  const std::scoped_lock lock(mutex_);
  Index* const histogram = histogram_.data();
  for (const T score : scores) {
    const double place = std::min(kBins - 1.0, score * bins_per_unit + kBins / 2.0);
    histogram[static_cast<int>(std::max(0.0, place))] += score != 0 ? 1 : 0;
  }
  const Index count = std::ssize(scores);
  for (Index k = 0; k < count; ++k) {
    if (rule_.height(scores[k]) <= rule_.threshold) continue;
    const T before = k > 0 ? scores[k - 1] : kUnknown;
    const T after = k + 1 < count ? scores[k + 1] : kUnknown;
    if (!rule_.is_candidate(before, scores[k], after)) continue;
    candidates_.push_back({0, first_lag + k, scores[k], rule_.beaten(before, scores[k], after)});
    if (std::ssize(candidates_) / 2 > most_) drop_lowest();
  }
}

template <class T>
void ScoreSummary<T>::drop_lowest() {
  const auto first_dropped = candidates_.begin() + most_;
  std::ranges::nth_element(candidates_, first_dropped, {},
                           [&](const Candidate<T>& each) { return -rule_.height(each.score); });
  rule_.threshold = rule_.height(first_dropped->score);
  candidates_.erase(first_dropped, candidates_.end());
}

template <class T>
std::optional<Spread> ScoreSummary<T>::spread() const {
  std::vector<Index> before(kBins + 1);
  std::partial_sum(histogram_.begin(), histogram_.end(), before.begin() + 1);
  if (before.back() == 0) return std::nullopt;
  // The scores of a bin are taken to be spread evenly over it.
  const auto count_below = [&](double place) {
    place = std::clamp<double>(place, 0, kBins);
    const int bin = std::min(static_cast<int>(place), kBins - 1);
    return static_cast<double>(before[bin]) + (place - bin) * static_cast<double>(histogram_[bin]);
  };
  const double half = static_cast<double>(before.back()) / 2;
  const double median = bisect(count_below, half);
  const double deviation = bisect(
      [&](double reach) { return count_below(median + reach) - count_below(median - reach); },
      half);
  const double width = 2 * bound_ / kBins;
  return Spread{median * width - bound_, deviation * width};
}

template <class T>
std::optional<std::vector<Candidate<T>>> ScoreSummary<T>::candidates(PeakRule<T> rule) const {
  if (rule.threshold < rule_.threshold) return std::nullopt;
  std::vector<Candidate<T>> above = candidates_;
  std::erase_if(
      above, [&](const Candidate<T>& each) { return rule.height(each.score) <= rule.threshold; });
  return above;
}

template class ScoreSummary<float>;
template class ScoreSummary<double>;

}  // namespace lagwise::detail
