// Where shots overlap, correlates the continuous record once and cuts the shots from the result.
#pragma once

#include "steps/filters.hpp"
#include "survey/continuous/recent.hpp"
#include "survey/continuous/shot_blocks.hpp"

namespace lagwise::steps {

/// Any threads may use it.
class SlipSweep {
 public:
  /// Null unless it gives the cut records' results, and for most shots more cheaply.
  static std::unique_ptr<SlipSweep> plan(const Setup& setup, const CorrelationSettings& settings);

  SlipSweep(const survey::ShotCutter& cutter, survey::ShotBlocks blocks);

  /// Reads the samples itself, so the batch need not hold them. It then holds the results.
  template <class T>
  void correlate(PlannedFilter& filter, const Work<T>& work);

 private:
  /// A block of one receiver's record, correlated.
  template <class T>
  struct Stretch {
    struct Shot {
      /// Of its first lag, less the interpolation's reach.
      Index offset = 0;
      double fraction = 0;
      /// The stretch's norm over that of the shot's record. 0 if the shot is not to be taken here.
      double loudness = 0;
    };
    std::vector<T> results;
    std::vector<Shot> shots;
  };
  /// By the block and the receiver.
  template <class T>
  using Stretches = survey::Recent<std::pair<Index, Index>, Stretch<T>>;
  template <class T>
  struct Buffers;

  template <class T>
  void make(Stretch<T>& stretch, const survey::ShotBlocks::Block& block, Index receiver,
            PlannedFilter& filter, const Work<T>& work) const;
  /// False if it does not `wait`, and another thread is making its stretch.
  template <class T>
  bool correlate_row(Index row, bool wait, PlannedFilter& filter, const Work<T>& work,
                     std::span<T> results);
  template <class T>
  std::span<T> read_record(Index row, const Work<T>& work) const;

  const survey::ShotCutter& cutter_;
  survey::ShotBlocks blocks_;
  std::tuple<Stretches<float>, Stretches<double>> stretches_;
};

}  // namespace lagwise::steps
