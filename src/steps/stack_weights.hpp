// What each record adds to each sample of a stack.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "survey/trace_batch.hpp"

namespace lagwise::steps {

/// It is shown each trace once, and keeps none of their samples.
class StackWeights {
 public:
  /// With `window` samples the weights are the inverse powers in such windows, and otherwise equal.
  void reset(Index records, Index rows, Index samples, std::optional<Index> window);
  /// Returns whether the trace counts. One that is missing, dead or stuck does not.
  template <class T>
  bool measure(Index record, Index row, std::span<const T> trace, survey::Health health);
  /// Once all have been measured.
  void settle();

  bool is_live(Index record, Index row) const { return is_live_[row * records_ + record]; }
  /// These records' share of the live traces in a row.
  double share(std::span<const Index> records, Index row) const;

  Index records() const { return records_; }
  Index windows() const { return windows_; }
  /// The last takes the remainder too.
  detail::IndexRange window(Index index) const;
  Index window_of(Index sample) const { return std::min(sample / window_, windows_ - 1); }
  /// For each record. They add up to 1, unless all are 0.
  std::span<double> at(Index row, Index index) {
    return std::span(weights_).subspan((row * windows_ + index) * records_, records_);
  }

 private:
  Index records_ = 0;
  Index samples_ = 0;
  Index window_ = 1;
  Index windows_ = 0;
  bool by_power_ = false;
  std::vector<bool> is_live_;
  std::vector<double> weights_;  // until they are settled, the levels
};

}  // namespace lagwise::steps
