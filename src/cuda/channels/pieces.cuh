// Cuts a segment of a record into the pieces of core/channels/template_matching.hpp, with a whole
// block.
#pragma once

#include "core/channels/piece_cut.hpp"
#include "core/channels/template_matching.hpp"
#include "cuda/block_totals.cuh"

namespace lagwise::cuda {

/// Each warp looks after `rows` consecutive rows of 32 lags, and each thread after one lane of
/// them. Every thread of the block makes every call.
template <class T>
class Pieces {
 public:
  /// `samples` starts at the segment. `weights` is shared, with room for every thread's lags.
  LAGWISE_DEVICE Pieces(const View<const T, 1>& samples, Index taps, int lags, int rows, T* weights)
      : samples_(samples), taps_(taps), rows_(rows), weights_(weights), waiting_{{0, lags}} {}

  /// Moves to the next piece that settles any lag. False when all are settled. Then each of those
  /// lags has its weight, one over the norm of its window without its mean, and every other has
  /// NaN.
  __device__ __noinline__ bool next() {
    while (depth_ > 0) {
      lags_ = extent_of(unsettled_, waiting_[--depth_]);
      if (lags_.begin >= lags_.end) continue;
      const unsigned before = unsettled_;
      measure();
      const Range rest = extent_of(unsettled_, lags_);
      if (rest.begin < rest.end) postpone(rest);
      if (__syncthreads_or(unsettled_ != before)) return true;
    }
    return false;
  }

  /// If not, every score that it settles is `constant_score()`.
  LAGWISE_DEVICE bool is_ordinary() const { return energy_ > 0; }
  /// 0 if it is flat, and NaN if it is not finite.
  LAGWISE_DEVICE T constant_score() const { return energy_; }

  /// The piece's own samples, centred, among zeros.
  struct Centred {
    View<const T, 1> samples;
    Index begin;
    Index end;
    detail::Centring centring;

    LAGWISE_DEVICE T operator()(Index i) const {
      return i >= begin && i < end ? static_cast<T>(centring(samples[i])) : 0;
    }
  };
  LAGWISE_DEVICE Centred centred() const {
    return {samples_, lags_.begin, sample_end(), centring_};
  }

 private:
  struct Range {
    int begin;
    int end;
  };
  static constexpr T kNotSettled = std::numeric_limits<T>::quiet_NaN();

  LAGWISE_DEVICE Index sample_end() const { return lags_.end + taps_ - 1; }
  LAGWISE_DEVICE int lag_in(int row) const {
    return (threadIdx.x / kWarp * rows_ + row) * kWarp + threadIdx.x % kWarp;
  }
  LAGWISE_DEVICE bool is_open(int row, Range range) const {
    return (unsettled_ >> row & 1U) != 0 && lag_in(row) >= range.begin && lag_in(row) < range.end;
  }

  /// The bits of this thread's lags below `end`.
  LAGWISE_DEVICE unsigned rows_below(int end) const {
    const int count = min((max(end - lag_in(0), 0) + kWarp - 1) / kWarp, rows_);
    return count == 0 ? 0 : ~0U >> (kWarp - count);
  }

  /// From the first lag of the range whose bit is set to the last, or the range backwards.
  LAGWISE_DEVICE Range extent_of(unsigned bits, Range range) const {
    const unsigned open = bits & rows_below(range.end) & ~rows_below(range.begin);
    const float first = open != 0 ? lag_in(__ffs(open) - 1) : range.end;
    const float end = open != 0 ? lag_in(kWarp - 1 - __clz(open)) + 1 : range.begin;
    return {static_cast<int>(-block_largest(-first)), static_cast<int>(block_largest(end))};
  }

  // The shorter part goes first, which keeps the stack shallow.
  LAGWISE_DEVICE void postpone(Range rest) {
    const int middle = (rest.begin + rest.end) / 2;
    const int below = extent_of(~unsettled_, {rest.begin, middle}).end - 1;
    const int above = extent_of(~unsettled_, {middle, rest.end}).begin;
    const int seam = middle - below < above - middle || above == rest.end ? below : above;
    const int cut = detail::cut_point(lags_.end - lags_.begin, {rest.begin, rest.end}, seam);
    const Range front{rest.begin, cut}, back{cut, rest.end};
    waiting_[depth_++] = cut < middle ? back : front;
    waiting_[depth_++] = cut < middle ? front : back;
  }

  LAGWISE_DEVICE void settle(int row, bool settles, T weight) {
    settles = settles && is_open(row, lags_);
    weights_[lag_in(row)] = settles ? weight : kNotSettled;
    if (settles) unsettled_ &= ~(1U << row);
  }

  template <class Visit>
  LAGWISE_DEVICE void for_my_samples(Visit visit) const {
    const View<const T, 1> samples = samples_;
    const Index end = sample_end();
#pragma unroll 8
    for (Index i = lags_.begin + threadIdx.x; i < end; i += blockDim.x) visit(i, samples[i]);
  }

  LAGWISE_DEVICE void measure() {
    T peak = 0;
    for_my_samples([&](Index, T sample) { peak = fmax(peak, fabs(sample)); });
    detail::Centring centring{detail::piece_scale(block_largest(peak))};
    centring.origin = samples_[lags_.begin] * centring.scale;
    double sum = 0, squares = 0;
    for_my_samples([&](Index, T sample) {
      const double y = centring(sample);
      sum += y;
      squares += y * y;
    });
    sum = block_sum(sum);
    centring.mean = sum / static_cast<double>(sample_end() - lags_.begin);
    centring_ = centring;
    // The origin is a sample, so this difference keeps most of its digits.
    energy_ = block_sum(squares) - sum * centring.mean;
    if (isfinite(energy_)) {
      weigh_windows();
    } else {
      settle_not_finite();
    }
  }

  // The windows that hold its first or its last bad sample. Later pieces find those in between.
  LAGWISE_DEVICE void settle_not_finite() {
    energy_ = std::numeric_limits<double>::quiet_NaN();
    double first = sample_end(), last = 0;
    for_my_samples([&](Index i, T sample) {
      if (isfinite(sample)) return;
      first = fmin(first, static_cast<double>(i));
      last = i;
    });
    first = -block_largest(-first);
    last = block_largest(last);
    for (int row = 0; row < rows_; ++row) {
      const double begin = lag_in(row), end = begin + taps_;
      settle(row, (first >= begin && first < end) || (last >= begin && last < end), 0);
    }
  }

  static LAGWISE_DEVICE double sum_up_to_my_lane(double value) {
#pragma unroll
    for (int gap = 1; gap < kWarp; gap *= 2) {
      const double earlier = __shfl_up_sync(~0U, value, gap);
      if (threadIdx.x % kWarp >= gap) value += earlier;
    }
    return value;
  }

  // Each warp sums its first window, and slides it along its rows.
  LAGWISE_DEVICE void weigh_windows() {
    const Team warp(kWarp);
    const View<const T, 1> samples = samples_;
    const detail::Centring centring = centring_;
    const Index taps = taps_;
    const int start = max(lag_in(0) - warp.lane(), lags_.begin), end = lags_.end;
    double sum = 0, squares = 0;
#pragma unroll 4
    for (Index j = warp.lane(); j < (start < end ? taps : 0); j += kWarp) {
      const double y = centring(samples[start + j]);
      sum += y;
      squares += y * y;
    }
    sum = warp.sum(sum);
    squares = warp.sum(squares);

    const double share = 1 / static_cast<double>(taps);
    const bool all_trusted = energy_ == 0 || end - lags_.begin == 1;
    const double needed = detail::kTrustedShare * energy_;
#pragma unroll 2
    for (int row = 0; row < rows_; ++row) {
      const int lag = lag_in(row);
      const bool slides = lag > start && lag < end;
      const double entering = slides ? centring(samples[lag + taps - 1]) : 0;
      const double leaving = slides ? centring(samples[lag - 1]) : 0;
      sum += sum_up_to_my_lane(entering - leaving);
      squares += sum_up_to_my_lane((entering - leaving) * (entering + leaving));
      const double energy = squares - sum * sum * share;
      settle(row, all_trusted || energy >= needed, rsqrt(static_cast<T>(energy)));
      sum = __shfl_sync(~0U, sum, kWarp - 1);
      squares = __shfl_sync(~0U, squares, kWarp - 1);
    }
  }

  View<const T, 1> samples_;
  Index taps_;
  int rows_;
  T* weights_;
  unsigned unsettled_ = ~0U;  // a bit for each row
  Range waiting_[16];         // enough for 2^14 lags
  int depth_ = 1;

  Range lags_{};
  detail::Centring centring_;
  double energy_ = 0;
};

}  // namespace lagwise::cuda
