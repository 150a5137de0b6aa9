// Direct sums for float32 pairs so short that preparing each one alone would cost more than its
// arithmetic. Each pair takes a lane of float64, which needs no scaling and no compensation.
#pragma once

#include "core/rows/engine.hpp"
#include "core/threads/parallel.hpp"
#include "cpu/instruction_set.hpp"

namespace lagwise::cpu {

struct ShortPairs {
  static ShortPairs of(InstructionSet set);

  /// Beyond this, moving the samples into lanes costs more than it saves.
  static bool suit(Index taps, Index lags) { return lags > 0 && taps + lags <= 96; }
  double nanoseconds(Index taps, Index lags) const;

  Index lanes;
  /// Does the rows that it can take from the queue, for a direct plan: a real one or a complex one.
  void (*run[2])(const detail::RowPlan& plan, const detail::RowBatch<float>& batch,
                 detail::RangeQueue& queue);
};

}  // namespace lagwise::cpu
