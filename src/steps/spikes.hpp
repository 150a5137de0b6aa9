// Finds spikes by the running median of |x|, and removes them with the mean.
#pragma once

#include <span>
#include <vector>

#include "cpu/edit_kernels.hpp"
#include "steps/spot_check.hpp"

namespace lagwise::steps {

/// A trace is cut into windows. A spike exceeds `multiple` times the median of |x - mean| in its
/// own window and in both neighbours, so the first and last samples of a sweep are no spikes.
struct SpikeRule {
  /// A multiple of `cpu::kEditGrain`.
  Index window;
  double multiple;
};

/// For one thread.
template <class T>
class SpikeRemover {
 public:
  explicit SpikeRemover(const SpikeRule& rule) : rule_(rule) {}

  /// Subtracts the mean of the sound samples, and sets the spikes to zero. `spikes` holds those
  /// that are known already, in order, and gains the others.
  void remove(std::span<T> trace, std::vector<Index>& spikes);

  /// Compares what the last `remove` made of `before` with float64.
  void check(std::span<const T> before, std::span<const T> after, std::span<const Index> spikes,
             Index seed, Judge& judge);

 private:
  double limit_at(std::span<const T> trace, double mean, Index index);
  double median_size(double mean);
  std::vector<Index> find(std::span<const T> trace, T mean);

  SpikeRule rule_;
  cpu::EditKernels<T> kernels_ = cpu::edit_kernels<T>();
  std::vector<double> values_;
  /// The last search left no sample over its limit.
  bool is_clean_ = false;
};

}  // namespace lagwise::steps
