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
  LAGWISE_HOST_DEVICE auto row(Index i) const {
    return Row{scores[i], offset + alignments[i].moveout, alignments[i].weight, adds, &sums(i, 0)};
  }

  struct Row {
    View<const T, 1> scores;
    Index shift;
    T weight;
    bool adds;
    T* sums;

    LAGWISE_HOST_DEVICE T load(Index k) const {
      const T score = k + shift >= 0 && k + shift < scores.size() ? scores.data()[k + shift] : 0;
      return (adds ? sums[k] : 0) + (std::isnan(score) ? 0 : weight * score);
    }
    LAGWISE_HOST_DEVICE void store(Index k, T sum) const { sums[k] = sum; }
  };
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
