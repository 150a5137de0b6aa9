#pragma once

#include <string>
#include <vector>

#include "lagwise/shape.hpp"

namespace lagwise::seismic {

/// Counts traces of some kind, and remembers the numbers of the first few.
class TraceTally {
 public:
  void add(Index number);
  void merge(const TraceTally& later);

  Index count() const { return count_; }
  /// For example "3 traces (traces 4, 9, 12)".
  std::string describe() const;

 private:
  Index count_ = 0;
  std::vector<Index> first_numbers_;
};

/// What processing noticed about the traces.
struct Findings {
  /// The traces that deconvolution passed through, by their `TraceStatus`.
  struct Undeconvolved {
    TraceTally dead;
    TraceTally singular;
    TraceTally not_finite;
  };

  TraceTally dead;
  /// The input holds a NaN or an infinity.
  TraceTally not_finite;
  /// The input is finite, but a result is too large for its type or for the output's.
  TraceTally overflowed;
  Undeconvolved undeconvolved;
  Index dropped = 0;

  void merge(const Findings& later);
};

}  // namespace lagwise::seismic
