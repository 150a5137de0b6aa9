// Which shots overlap so much that their stretch of a continuous record is best correlated whole.
#pragma once

#include <span>
#include <vector>

#include "survey/continuous/shot_cutter.hpp"

namespace lagwise::survey {

/// They follow from the survey alone, so that every thread and rank computes the same bits.
struct ShotBlocks {
  struct Block {
    /// They share a pilot.
    std::vector<Index> shots;
    /// Holds their records with room to interpolate. Few lengths occur, and all transform fast.
    Index samples = 0;
  };
  static constexpr Index kNone = -1;

  /// `lags` are kept of each trace, in values of `value_bytes`.
  ShotBlocks(const ShotCutter::Survey& survey, Index lags, Index value_bytes);

  std::vector<Block> blocks;
  std::vector<Index> block_of_shot;
  /// The most that the results of blocks that are begun and unfinished take.
  Index held_bytes = 0;
};

}  // namespace lagwise::survey
