// Direct sums for traces and filters so short that preparing each pair alone would cost more than
// its arithmetic. Each pair takes a lane.
#pragma once

#include "cpu/correlation/lane_sums.hpp"

namespace lagwise::cpu {

/// Infinite if they are not short. Like the other methods' prices, it leaves out the work that
/// those do for every pair.
double short_pair_nanoseconds(const detail::CorrelationProblem& problem, int lanes);

template <class T>
class ShortPairs {
 public:
  static bool suit(const detail::RowPlan& plan);

  ShortPairs(InstructionSet set, const detail::RowPlan& plan);

  /// With `exponents`, filter i stands for its taps times 2^exponents[i].
  void run(const Device& device, const detail::RowBatch<T>& batch,
           const int* exponents = nullptr) const;
  static std::string describe() { return "a trace in each lane"; }

 private:
  LaneProgram<T> program_;
  LaneSums<T> routine_;
};

}  // namespace lagwise::cpu
