// Finds the peak of a correlation between its lags, in the same way on every device.
#pragma once

#include <cmath>

#include "core/rows/engine.hpp"

namespace lagwise::detail {

/// The lags on each side of a peak that its interpolation reads.
inline constexpr int kDelayMargin = 32;

struct Delay {
  double lag;
  double score;
};

/// Interpolates with a windowed sinc at every eighth of a lag. So close together, a parabola
/// through three values errs by less than 0.001 lag.
class PeakInterpolator {
 public:
  static const PeakInterpolator& instance();

  /// `peak` points at the largest value of a window that has its margins. The lag counts from
  /// there, and goes only to the sides that are open.
  template <class T>
  LAGWISE_HOST_DEVICE Delay refine(const T* peak, bool open_before, bool open_after,
                                   bool absolute) const {
    const double sign = absolute && *peak < 0 ? -1 : 1;
    const int lowest = open_before ? -kSteps : 0;
    const int highest = open_after ? kSteps : 0;
    int step = 0;
    double left = sign * value(peak, -1), middle = sign * *peak, right = sign * value(peak, 1);
    while (step < highest && right > middle) {
      left = middle;
      middle = right;
      right = sign * value(peak, ++step + 1);
    }
    while (step > lowest && left > middle) {
      right = middle;
      middle = left;
      left = sign * value(peak, --step - 1);
    }
    const double slope = (right - left) / 2, bend = left + right - 2 * middle;
    const double vertex = bend < 0 ? -slope / bend : 0;
    const double shift = std::fmax(lowest - step, std::fmin(vertex, highest - step));
    const double height = middle + shift * (slope + shift * bend / 2);
    return {(step + shift) / kSteps, std::fmax(-1.0, std::fmin(sign * height, 1.0))};
  }

 private:
  static constexpr int kSteps = 8;
  // A search reaches a step beyond the next lag, so it reads one lag further than the sinc does.
  static constexpr int kReach = kDelayMargin - 1;

  PeakInterpolator();

  template <class T>
  LAGWISE_HOST_DEVICE double value(const T* peak, int step) const {
    const int phase = step & (kSteps - 1);
    const T* first = peak + (step - phase) / kSteps - (kReach - 1);
    double sum = 0;
    for (int j = 0; j < 2 * kReach; ++j) sum += static_cast<double>(weights_[phase][j]) * first[j];
    return sum;
  }

  float weights_[kSteps][2 * kReach];
};

/// The first of the largest values so far. A NaN wins, so that it cannot pass unnoticed.
template <class T>
struct Largest {
  T height = -INFINITY;
  Index column = 0;

  LAGWISE_HOST_DEVICE void offer(T value, Index at) {
    if (value > height || std::isnan(value) || (value == height && at < column))
      *this = {value, at};
  }
};

/// Writes row `row` of the batch. `values` are that row's results from the window's first lag on.
/// A dead row has a score of 0 and no lag.
template <class T>
LAGWISE_HOST_DEVICE void write_delay(const PeakInterpolator& interpolator,
                                     const DelayBatch<T>& batch, Index row, const T* values,
                                     Largest<T> largest) {
  Delay delay{NAN, largest.height};
  if (std::isfinite(largest.height) && largest.height != 0) {
    const Index lag = batch.window.first + largest.column;
    delay = interpolator.refine(values + largest.column, batch.endless || lag > batch.window.first,
                                batch.endless || lag < batch.window.last, batch.absolute);
    delay.lag += static_cast<double>(lag);
  }
  batch.lags[row] = delay.lag;
  batch.scores[row] = static_cast<T>(delay.score);
}

/// For back ends whose memory is the host's.
template <class T>
void find_delays_on_host(const Device& device, const RowKernel<T>& kernel,
                         const DelayBatch<T>& batch);

}  // namespace lagwise::detail
