// What the planner asks of a back end to sum the template scores of many channels. The scores
// themselves come from ChannelEngine.
#pragma once

#include <cmath>

#include "core/integers.hpp"
#include "lagwise/device.hpp"

namespace lagwise::detail {

/// How one channel counts in one template's sum.
template <class T>
struct Alignment {
  Index moveout;
  T weight;
};

/// sums[t, k] (+)= weight[t] scores[t, k + offset + moveout[t]]. A score that is NaN or outside its
/// row counts as 0. The rows are contiguous, and all is in the back end's own memory.
template <class T>
struct AddScores {
  View<const T, 2> scores;
  const Alignment<T>* alignments;
  Index offset;
  /// False for the first channel.
  bool adds;
  View<T, 2> sums;

  LAGWISE_HOST_DEVICE Index items() const { return sums.size(); }
  LAGWISE_HOST_DEVICE void operator()(Index item) const {
    const Index row = item / sums.shape(1);
    const Index k = item % sums.shape(1);
    const Index lag = k + offset + alignments[row].moveout;
    const T score = lag >= 0 && lag < scores.shape(1) ? scores(row, lag) : 0;
    sums(row, k) =
        (adds ? sums(row, k) : 0) + (std::isnan(score) ? 0 : alignments[row].weight * score);
  }
};

/// As it stands, the definition on the host.
template <class T>
class NetworkEngine {
 public:
  virtual ~NetworkEngine() = default;

  /// The lags of a record that a worker should take at a time.
  virtual Index block_lags() const { return Index{1} << 14; }
  /// On one thread, or in the order of the device's stream.
  virtual void run(const Device& /*device*/, const AddScores<T>& stage) const {
    for (Index item = 0; item < stage.items(); ++item) stage(item);
  }
};

}  // namespace lagwise::detail
