#include "steps/stack_weights.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/prediction/signal.hpp"
#include "survey/flat.hpp"
#include "survey/peak.hpp"

namespace lagwise::steps {
namespace {

using survey::Health;

template <class T>
bool is_stuck(std::span<const T> samples) {
  return samples.size() > 1 && survey::is_flat(samples);
}

// The rms about the mean. A recorder's bias is no noise.
template <class T>
double level_of(std::span<const T> samples) {
  if (is_stuck(samples)) return 0;
  double scale = 1;  // the square of any float is in range
  if constexpr (sizeof(T) > sizeof(float)) scale = detail::scale_for(survey::peak_of(samples));
  const auto mean_of = [&](const auto& term) {
    return std::transform_reduce(samples.begin(), samples.end(), 0.0, std::plus(), term) /
           std::ssize(samples);
  };
  const double mean = mean_of([&](double sample) { return sample * scale; });
  const double power =
      mean_of([&](double sample) { return (sample * scale - mean) * (sample * scale - mean); });
  return std::sqrt(power) / scale;
}

}  // namespace

void StackWeights::reset(Index records, Index rows, Index samples, std::optional<Index> window) {
  records_ = records;
  samples_ = samples;
  by_power_ = window.has_value();
  window_ = std::min(window.value_or(samples), samples);
  windows_ = samples / window_;
  is_live_.assign(rows * records, false);
  weights_.assign(rows * windows_ * records, 0);
}

detail::IndexRange StackWeights::window(Index index) const {
  return {index * window_, index + 1 < windows_ ? (index + 1) * window_ : samples_};
}

// A flat window was not recorded, and gets no weight. Nor does one that is not finite, but zero
// times its samples still spoils the sum, as in a mean.
template <class T>
bool StackWeights::measure(Index record, Index row, std::span<const T> trace, Health health) {
  if (health != Health::not_finite && (health != Health::live || is_stuck(trace))) return false;
  is_live_[row * records_ + record] = true;
  for (Index index = 0; index < windows_; ++index) {
    const auto [begin, end] = window(index);
    const double level = by_power_ ? level_of(trace.subspan(begin, end - begin)) : 1;
    at(row, index)[record] = std::isfinite(level) ? level : 0;
  }
  return true;
}

template bool StackWeights::measure(Index, Index, std::span<const float>, Health);
template bool StackWeights::measure(Index, Index, std::span<const double>, Health);

void StackWeights::settle() {
  for (Index first = 0; first < std::ssize(weights_); first += records_) {
    const std::span<double> weights = std::span(weights_).subspan(first, records_);
    double quietest = std::numeric_limits<double>::infinity();
    for (const double level : weights) quietest = level > 0 ? std::min(quietest, level) : quietest;
    double total = 0;
    for (double& weight : weights) {
      if (weight > 0) weight = (quietest / weight) * (quietest / weight);
      total += weight;
    }
    for (double& weight : weights) weight /= std::max(total, 1.0);
  }
}

double StackWeights::share(std::span<const Index> records, Index row) const {
  const auto row_start = is_live_.begin() + row * records_;
  const auto live = std::ranges::count_if(records, [&](Index i) { return is_live(i, row); });
  return static_cast<double>(live) /
         std::max<Index>(std::count(row_start, row_start + records_, true), 1);
}

}  // namespace lagwise::steps
