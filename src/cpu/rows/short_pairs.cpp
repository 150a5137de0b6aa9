#include "cpu/rows/short_pairs.hpp"

#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/rows/short_pairs.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <utility>

#include "cpu/aligned_buffer.hpp"
#include "cpu/complex_vector-inl.hpp"
#include "cpu/rows/scaled_sums.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

using Batch = detail::RowBatch<float>;
using detail::RangeQueue;
using detail::RowPair;
using detail::RowPlan;

/// Samples, taps and lags lie one after another. Each is a vector for each of its parts.
template <int Parts>
class LaneGroup {
 public:
  explicit LaneGroup(const RowPlan& plan)
      : plan_(plan),
        lags_(detail::round_up(plan.lags, kBlock)),
        width_(lags_ + plan.taps - 1),
        begin_(plan.periodic ? 0 : std::clamp<Index>(-plan.first_lag, 0, width_)),
        end_(std::max(begin_, plan.periodic
                                  ? plan.lags + plan.taps - 1
                                  : std::min(plan.sample_end(), plan.samples) - plan.first_lag)),
        scratch_((width_ + plan.taps + lags_) * kStep * Index{sizeof(double)}),
        x_(scratch_.as<double>()),
        h_(x_ + width_ * kStep),
        y_(h_ + plan.taps * kStep) {
    std::fill(x_, y_, 0);
  }

  void load(const RowPair<float>& pair, Index lane) const {
    if (pair.lags == 0) return;
    const Index samples = pair.trace.size(), step = pair.trace.stride(0);
    Index at = plan_.periodic ? detail::modulo(plan_.first_lag, samples) : plan_.first_lag + begin_;
    for (Index i = begin_; i < end_; at = 0) {
      const Index count = std::min(end_ - i, samples - at);
      copy_in(pair.trace.data() + at * step, step, count, x_ + i * kStep + lane);
      i += count;
      // A ragged row may end before the longest does.
      for (; i < end_ && !plan_.periodic; ++i) {
        for (int part = 0; part < Parts; ++part) x_[i * kStep + part * kWidth + lane] = 0;
      }
    }
    const View<const float, 1> taps = pair.taps(plan_);
    copy_in(taps.data(), taps.stride(0), plan_.taps, h_ + lane);
  }

  void sum() const {
    constexpr Tag<double> d;
    const Vec<double> sign = hn::Set(d, plan_.convolves ? 1 : -1);
    for (Index first = 0; first < lags_; first += kBlock) {
      Vec<double> sums[kBlock * Parts];
      unroll<kBlock * Parts>([&](int i) LAGWISE_INLINE_LAMBDA { sums[i] = hn::Zero(d); });
      const Index end = std::min(plan_.taps, end_ - first);
      for (Index j = std::max<Index>(0, begin_ - first - kBlock + 1); j < end; ++j) {
        const double* x = x_ + (first + j) * kStep;
        const Vec<double> re = hn::Load(d, h_ + j * kStep);
        unroll<kBlock * Parts>([&](int i) LAGWISE_INLINE_LAMBDA {
          sums[i] = hn::MulAdd(re, hn::Load(d, x + i * kWidth), sums[i]);
        });
        if constexpr (Parts == 2) {
          const Vec<double> im = hn::Mul(sign, hn::Load(d, h_ + j * kStep + kWidth));
          unroll<kBlock>([&](int k) LAGWISE_INLINE_LAMBDA {
            sums[2 * k] = hn::NegMulAdd(im, hn::Load(d, x + k * kStep + kWidth), sums[2 * k]);
            sums[2 * k + 1] = hn::MulAdd(im, hn::Load(d, x + k * kStep), sums[2 * k + 1]);
          });
        }
      }
      unroll<kBlock * Parts>([&](int i) LAGWISE_INLINE_LAMBDA {
        hn::Store(sums[i], d, y_ + first * kStep + i * kWidth);
      });
    }
  }

  void store(const RowPair<float>& pair, Index lane) {
    double gain = 1;
    if (plan_.filter_norm_power > 0) {
      // A shared filter may be far longer than the taps that meet a trace.
      if (std::exchange(measured_filter_, pair.filter.data()) != pair.filter.data())
        filter_gain_ = inverse_norm(pair.filter, plan_.filter_norm_power);
      gain = filter_gain_;
      if (plan_.divide_by_norm) gain *= inverse_norm(pair.trace, 1);
    }
    const Index outputs = pair.result.size(), step = pair.result.stride(0);
    const Index zeros = std::min(plan_.leading_zeros, outputs);
    const double* y = y_ + lane;
    for (int part = 0; part < Parts; ++part, y += kWidth) {
      float* to = pair.result.data() + part;
      for (Index k = 0; k < zeros; ++k) to[k * step] = 0;
      for (Index k = 0; k < pair.lags; ++k)
        to[(zeros + k) * step] = static_cast<float>(gain * y[k * kStep]);
      for (Index k = zeros + pair.lags; k < outputs; ++k) to[k * step] = 0;
    }
  }

  static constexpr Index kWidth = kLanes<double>;

 private:
  static constexpr Index kStep = Parts * kWidth;
  static constexpr int kBlock = 8 / Parts;  // lags, whose sums hide each other's latency

  static void copy_in(const float* from, Index step, Index count, double* to) {
    for (Index i = 0; i < count; ++i) {
      for (int part = 0; part < Parts; ++part)
        to[i * kStep + part * kWidth] = from[i * step + part];
    }
  }

  static double inverse_norm(const View<const float, 1>& row, int power) {
    const auto square = [&](Index i) {
      const double re = row[i], im = Parts == 2 ? (&row[i])[1] : 0;
      return Parts == 2 ? re * re + im * im : re * re;
    };
    double squares = 0;
    Index i = 0;
    for (; i + 4 <= row.size(); i += 4)
      squares += (square(i) + square(i + 1)) + (square(i + 2) + square(i + 3));
    for (; i < row.size(); ++i) squares += square(i);
    Energy energy;
    energy.add(squares, 0);
    return energy.inverse_norm(power).factor;
  }

  const RowPlan& plan_;
  Index lags_;
  Index width_;
  Index begin_, end_;  // of the samples that are not padding
  Scratch scratch_;
  double *x_, *h_, *y_;
  const float* measured_filter_ = nullptr;
  double filter_gain_ = 1;
};

template <int Parts>
void run_groups(const RowPlan& plan, const Batch& batch, RangeQueue& queue) {
  LaneGroup<Parts> group(plan);
  while (const auto rows = queue.take()) {
    for (Index row = rows->begin; row < rows->end; row += group.kWidth) {
      const Index count = std::min(group.kWidth, rows->end - row);
      for (Index lane = 0; lane < count; ++lane) group.load(batch.pair(plan, row + lane), lane);
      group.sum();
      for (Index lane = 0; lane < count; ++lane) group.store(batch.pair(plan, row + lane), lane);
    }
  }
}

ShortPairs list_short_pairs() { return {kLanes<double>, {run_groups<1>, run_groups<2>}}; }

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {

ShortPairs ShortPairs::of(InstructionSet set) {
  return LAGWISE_FOR_INSTRUCTION_SET(set, list_short_pairs)();
}

double ShortPairs::nanoseconds(Index taps, Index lags) const {
  // Like the other methods' prices, this leaves out the work that every pair needs.
  return 0.2 * static_cast<double>(taps * lags) / static_cast<double>(lanes) +
         0.3 * static_cast<double>(taps + lags);
}

}  // namespace lagwise::cpu
#endif
