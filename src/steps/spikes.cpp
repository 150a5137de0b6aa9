#include "steps/spikes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/compensated_sum.hpp"

namespace lagwise::steps {
namespace {

// A huge spike moves the mean, which hides smaller ones until it is gone.
constexpr int kMostSearches = 8;
// Spikes are rarer than one sample in this many.
constexpr Index kRarity = 16;

}  // namespace

template <class T>
double SpikeRemover<T>::median_size(double mean) {
  for (double& value : values_) value = std::abs(value - mean);
  const auto middle = values_.begin() + std::ssize(values_) / 2;
  std::ranges::nth_element(values_, middle);
  return *middle;
}

template <class T>
double SpikeRemover<T>::limit_at(std::span<const T> trace, double mean, Index index) {
  double median = 0;
  for (const Index at : {index - 1, index, index + 1}) {
    const std::span<const T> window = cpu::window_at(trace, rule_.window, at);
    values_.assign(window.begin(), window.end());
    median = std::max(median, median_size(mean));
  }
  return rule_.multiple * median;
}

template <class T>
std::vector<Index> SpikeRemover<T>::find(std::span<const T> trace, T mean) {
  const Index samples = std::ssize(trace);
  std::vector<Index> found;
  is_clean_ = false;
  if (samples < rule_.window) return found;
  for (Index index = 0;; ++index) {
    index = kernels_.next_suspect(trace, mean, rule_.window, static_cast<T>(rule_.multiple), index);
    if (index * rule_.window >= samples) break;
    const double limit = limit_at(trace, mean, index);
    for (Index t = index * rule_.window; t < std::min((index + 1) * rule_.window, samples); ++t) {
      if (std::abs(static_cast<double>(trace[t]) - mean) > limit) found.push_back(t);
    }
  }
  is_clean_ = found.empty();
  if (std::ssize(found) * kRarity <= samples) return found;

  // So many are the signal itself, as when a weak sweep is rounded to 0 and 1 count.
  values_.clear();
  for (const Index t : found) values_.push_back(trace[t]);
  const double limit = rule_.multiple * median_size(mean);
  std::erase_if(found,
                [&](Index t) { return std::abs(static_cast<double>(trace[t]) - mean) <= limit; });
  return found;
}

template <class T>
void SpikeRemover<T>::remove(std::span<T> trace, std::vector<Index>& spikes) {
  const auto samples = static_cast<double>(trace.size());
  T mean = 0;
  for (int search = 0;; ++search) {
    for (const Index t : spikes) trace[t] = 0;
    mean = static_cast<T>(kernels_.mean(trace) * (samples / (samples - std::ssize(spikes))));
    for (const Index t : spikes) trace[t] = mean;
    const std::vector<Index> found =
        search < kMostSearches ? find(trace, mean) : std::vector<Index>();
    if (found.empty()) break;
    spikes.insert(spikes.end(), found.begin(), found.end());
    std::ranges::sort(spikes);
  }
  kernels_.add(trace, -mean);
}

template <class T>
void SpikeRemover<T>::check(std::span<const T> before, std::span<const T> after,
                            std::span<const Index> spikes, Index seed, Judge& judge) {
  const auto is_spike = [&](Index t) { return std::ranges::binary_search(spikes, t); };
  const double share = 1.0 / (std::ssize(before) - std::ssize(spikes));
  detail::CompensatedSum mean;
  double peak = 0;
  for (Index t = 0; t < std::ssize(before); ++t) {
    if (is_spike(t)) continue;
    mean.add(before[t] * share);
    peak = std::max<double>(peak, std::abs(before[t]));
  }
  // The mean is summed in runs, and then run by run in float64.
  const double roundings = 32 * std::numeric_limits<T>::epsilon() +
                           std::ssize(before) * std::numeric_limits<double>::epsilon() / 32;
  const double bound = roundings * peak + 1024 * std::numeric_limits<T>::min();
  for (const Index t : choose_outputs(after, seed)) {
    const double exact = is_spike(t) ? 0 : before[t] - mean.value();
    judge("sample", t + 1, std::abs(after[t] - exact), bound);
    if (!is_clean_) continue;
    const double excess = std::abs(after[t]) - limit_at(after, 0, t / rule_.window);
    judge("the limit of sample", t + 1, std::max(excess, 0.0), rule_.multiple * bound);
  }
}

template class SpikeRemover<float>;
template class SpikeRemover<double>;

}  // namespace lagwise::steps
