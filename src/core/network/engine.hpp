// What the planner asks of a back end to sum the template scores of many channels. The scores
// themselves come from ChannelEngine.
#pragma once

#include <cmath>

#include "core/integers.hpp"
#include "core/stage.hpp"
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

  LAGWISE_HOST_DEVICE Shape<2> shape() const { return sums.shape(); }
  LAGWISE_HOST_DEVICE T load(Index row, Index k) const {
    const Index lag = k + offset + alignments[row].moveout;
    const T score = lag >= 0 && lag < scores.shape(1) ? scores(row, lag) : 0;
    return (adds ? sums(row, k) : 0) + (std::isnan(score) ? 0 : alignments[row].weight * score);
  }
  LAGWISE_HOST_DEVICE void store(Index row, Index k, T sum) const { sums(row, k) = sum; }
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
    run_on_host(stage);
  }
};

}  // namespace lagwise::detail
