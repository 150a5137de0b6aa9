// Chooses how to factor a transform. Costs are in cycles, from a fixed model, so the choice and
// the bits of the result depend only on the length, the type and the instruction set.
#pragma once

#include <limits>
#include <unordered_map>
#include <vector>

#include "cpu/factoriser.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::cpu::fft {

inline constexpr double kImpossible = std::numeric_limits<double>::infinity();

/// One transform in each lane.
struct LaneRecipe {
  Index length = 0;
  /// More than `length` for Bluestein's method, which convolves with a chirp at this length.
  Index padded = 0;
  std::vector<int> radices;  // of `padded`
  double cost = kImpossible;
};

/// One transform as a matrix, with the lanes first across its columns and then across its rows.
struct SplitRecipe {
  Index length = 0;
  Index rows = 0;
  Index columns = 0;  // rows x columns is more than `length` for Bluestein's method
  double cost = kImpossible;
  Index bins = length;  // those that Bluestein's method gives
};

class Planner {
 public:
  Planner(int lanes, Index point_bytes);

  const LaneRecipe& in_lanes(Index length);
  /// A real signal of odd length needs only half the bins.
  SplitRecipe split(Index length, bool real_odd = false);
  /// Without Bluestein's method at the top.
  SplitRecipe exact_split(Index length);
  /// Whether a batch of rows is better done with one row in each lane than by `split`.
  bool rows_suit_lanes(Index length);

 private:
  /// For each point.
  double pass_cycles(Index length);
  double cache_penalty(Index points) const;

  int lanes_;
  Index point_bytes_;
  Factoriser factoriser_;
  std::unordered_map<Index, LaneRecipe> lane_recipes_;
};

}  // namespace lagwise::cpu::fft
