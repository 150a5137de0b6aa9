// What the planner asks of a back end for pairs of channels, stacked over windows.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lagwise/pair_correlator.hpp"

namespace lagwise::detail {

/// A window is centred, tapered and reduced to its signs, padded with zeros to `length`, and then
/// whitened and weighted in its spectrum. Pairs are correlated circularly at that length. A lag of
/// `samples` or more on either side is exactly zero.
struct PairPlan {
  Index samples = 0;
  Index length = 0;  // even
  /// Its lags are numbers. The taper and the band are in the tables below.
  PairOptions options;
  /// A weight for each sample, and one for each bin. Empty stands for ones.
  std::vector<double> taper;
  std::vector<double> band;

  bool all_pairs = true;
  /// Otherwise: the channels in use, in order, and the pairs as positions among them.
  std::vector<Index> channels;
  std::vector<ChannelPair> pairs;

  /// A back end's own choice, where nothing depends on the frequency: see `Prepare`.
  bool right_angle = false;

  Index bins() const { return length / 2 + (right_angle ? 0 : 1); }
};

/// Views in any memory, with at least one window and one pair.
template <class T>
struct PairBatch {
  View<const T, 3> windows;  // [window, channel, sample]
  View<T, 2> results;        // [pair, column]
  View<Index, 1> counts;     // empty if they are not wanted
  bool adds = false;
};

/// A plan with its tables. `run` may be called from several threads and streams at once.
template <class T>
class PairStacker {
 public:
  virtual ~PairStacker() = default;

  virtual void run(const Device& device, const PairBatch<T>& batch) const = 0;
  /// The end of `explain()`.
  virtual std::string describe() const = 0;
};

template <class T>
class PairEngine {
 public:
  virtual ~PairEngine() = default;

  /// `plan` outlives the result.
  virtual std::unique_ptr<PairStacker<T>> compile(const Device& device,
                                                  const PairPlan& plan) const = 0;
};

}  // namespace lagwise::detail
