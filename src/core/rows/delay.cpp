#include "core/rows/delay.hpp"

#include <algorithm>
#include <numbers>

#include "core/threads/parallel.hpp"

namespace lagwise::detail {
namespace {

template <class T>
void find_delays(const Device& device, const RowKernel<T>& kernel, const DelayBatch<T>& batch,
                 IndexRange rows, std::vector<T>& values) {
  const Index lags = batch.window.count();
  const Shape<2> shape{rows.end - rows.begin, lags + Index{2} * kDelayMargin};
  values.resize(shape.size());
  const View<T, 2> results(values, shape);
  kernel.run(device, RowBatch<T>{batch.traces.slice(0, rows.begin, rows.end),
                                 batch.filters.slice(0, rows.begin, rows.end), results});
  for (Index row = 0; row < shape[0]; ++row) {
    const T* window = &results(row, kDelayMargin);
    Largest<T> largest;
    for (Index k = 0; k < lags; ++k) {
      const T value = batch.absolute ? std::abs(window[k]) : window[k];
      if (!(value <= largest.height)) largest.offer(value, k);
    }
    write_delay(PeakInterpolator::instance(), batch, rows.begin + row, window, largest);
  }
}

}  // namespace

// The window is the exponential of a semicircle, a close relative of Kaiser's.
PeakInterpolator::PeakInterpolator() {
  constexpr double kSharpness = 9;
  for (int phase = 0; phase < kSteps; ++phase) {
    double weights[2 * kReach], total = 0;
    for (int j = 0; j < 2 * kReach; ++j) {
      const double distance = j - (kReach - 1) - static_cast<double>(phase) / kSteps;
      const double angle = std::numbers::pi * distance;
      const double window = std::exp(kSharpness * std::sqrt(1 - std::pow(distance / kReach, 2)));
      weights[j] = window * (distance == 0 ? 1 : std::sin(angle) / angle);
      total += weights[j];
    }
    for (int j = 0; j < 2 * kReach; ++j) {
      weights_[phase][j] = static_cast<float>(weights[j] / total);
    }
  }
}

const PeakInterpolator& PeakInterpolator::instance() {
  static const PeakInterpolator interpolator;
  return interpolator;
}

// A thread takes as many rows at a time as stay in its cache. A few rows share all the threads.
template <class T>
void find_delays_on_host(const Device& device, const RowKernel<T>& kernel,
                         const DelayBatch<T>& batch) {
  constexpr Index kCachedValues = 1 << 15;
  const Index rows = batch.lags.size();
  const Index at_once = divide_up(kCachedValues, batch.window.count() + Index{2} * kDelayMargin);
  const bool few = rows < device.threads();
  const Device each = few ? device : Device::cpu(1);
  parallel_for(few ? 1 : device.threads(), rows, kCachedValues / batch.traces.shape(1),
               [&](Index begin, Index end) {
                 std::vector<T> values;
                 for (; begin < end; begin += at_once) {
                   find_delays(each, kernel, batch, {begin, std::min(begin + at_once, end)},
                               values);
                 }
               });
}

template decltype(find_delays_on_host<float>) find_delays_on_host<float>;
template decltype(find_delays_on_host<double>) find_delays_on_host<double>;

}  // namespace lagwise::detail
