#include "cpu/correlation/lane_sums.hpp"

#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/correlation/lane_sums.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "cpu/aligned_buffer.hpp"
#include "cpu/complex_vector-inl.hpp"
#include "cpu/correlation/vector_code.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

using detail::IndexRange;
using detail::RangeQueue;
using detail::RowBatch;
using detail::RowPair;
using detail::RowPlan;

template <class T>
using IntegerTag = hn::RebindToSigned<Tag<T>>;
template <class T>
using Exponents = hn::Vec<IntegerTag<T>>;

template <class T>
constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
template <class T>
constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;

/// Within these, `times` powers of two and their inverses are all normal numbers.
template <class T>
HWY_INLINE Exponents<T> clamped(Exponents<T> exponents, int times) {
  const Exponents<T> most = hn::Set(IntegerTag<T>(), times * (kBias<T> - 1));
  return hn::Min(hn::Max(exponents, hn::Neg(most)), most);
}

template <class T>
HWY_INLINE Vec<T> power_of_two(Exponents<T> exponents) {
  const Exponents<T> biased = hn::Add(exponents, hn::Set(IntegerTag<T>(), kBias<T>));
  return hn::BitCast(Tag<T>(), hn::ShiftLeft<kFractionBits<T>>(biased));
}

/// What each lane must still be multiplied by.
template <class T>
struct LaneGains {
  Vec<T> factors;
  Exponents<T> exponents;
};

/// Brings each lane's peak near 1, so that no product leaves the range. A lane that is not finite
/// becomes NaN. The gains undo that, and divide by the L2 norm to that power.
template <class T>
LaneGains<T> normalise(T* values, Index vectors, int norm_power) {
  constexpr Tag<T> d;
  constexpr IntegerTag<T> integers;
  // An exponent's bits compare as an integer, which is quicker and does not pass over NaN.
  constexpr hn::Repartition<std::int32_t, Tag<T>> words;
  const Vec<T> exponent_bits = splat(std::numeric_limits<T>::infinity());
  auto largest = hn::Zero(words);
  for (Index i = 0; i < vectors; ++i) {
    const Vec<T> power = hn::And(hn::Load(d, values + i * kLanes<T>), exponent_bits);
    largest = hn::Max(largest, hn::BitCast(words, power));
  }
  const Vec<T> peak = hn::BitCast(d, largest);
  const Exponents<T> biased = hn::ShiftRight<kFractionBits<T>>(hn::BitCast(integers, largest));
  const Exponents<T> exponents = clamped<T>(hn::Sub(biased, hn::Set(integers, kBias<T>)), 1);
  const Vec<T> scale = hn::Add(power_of_two<T>(hn::Neg(exponents)), hn::Sub(peak, peak));
  for (Index i = 0; i < vectors; ++i) {
    hn::Store(hn::Mul(hn::Load(d, values + i * kLanes<T>), scale), d, values + i * kLanes<T>);
  }
  if (norm_power == 0) return {splat<T>(1), exponents};

  Vec<T> energy = hn::Zero(d), error = hn::Zero(d);
  for (Index first = 0; first < vectors; first += kLongestPlainSum) {
    Vec<T> squares = hn::Zero(d);
    for (Index i = first; i < std::min(first + kLongestPlainSum, vectors); ++i) {
      const Vec<T> value = hn::Load(d, values + i * kLanes<T>);
      squares = hn::MulAdd(value, value, squares);
    }
    add_compensated(squares, energy, error);
  }
  energy = hn::IfThenElse(hn::Eq(energy, hn::Zero(d)), splat<T>(1), energy);
  if (norm_power == 1) return {hn::Div(splat<T>(1), hn::Sqrt(energy)), hn::Zero(integers)};
  return {hn::Div(splat<T>(1), energy), hn::Neg(exponents)};
}

/// Samples, taps and lags lie one after another. Each is a vector for each of its parts.
template <class T, int Parts>
class LaneGroup {
 public:
  LaneGroup(const LaneProgram<T>& program, const RowBatch<T>& batch, const int* exponents)
      : program_(program),
        plan_(program.plan),
        batch_(batch),
        exponents_(exponents),
        lags_(detail::round_up(plan_.lags, kBlock)),
        live_(plan_.periodic ? IndexRange{0, plan_.lags + plan_.taps - 1}
                             : IndexRange{program.samples.begin - plan_.first_lag,
                                          program.samples.end - plan_.first_lag}),
        // A block of lags may read this far before and after the samples.
        trace_size_(size(program.samples) + 2 * kBlock),
        window_size_(plan_.periodic ? lags_ + plan_.taps : 0),
        scratch_(Index{sizeof(T)} * (kStep * (trace_size_ + window_size_ + size(program.taps) +
                                              plan_.outputs + kBlock) +
                                     kWidth * std::ssize(program.slots))) {
    T* const start = scratch_.as<T>();
    trace_ = start + kBlock * kStep;
    window_ = start + trace_size_ * kStep;
    filter_ = window_ + window_size_ * kStep;
    result_ = filter_ + size(program.taps) * kStep;
    even_rows_ = result_ + (plan_.outputs + kBlock) * kStep;
    clear(start, trace_);
    clear(trace_ + size(program.samples) * kStep, filter_);
    clear(result_, result_ + plan_.leading_zeros * kStep);
  }

  void run(IndexRange rows) {
    load_filters(rows);
    load_traces(rows);
    LaneGains<T> gains = normalise(trace_, Parts * size(program_.samples), plan_.divide_by_norm);
    gains.factors = hn::Mul(gains.factors, filter_gains_.factors);
    gains.exponents = clamped<T>(hn::Add(gains.exponents, filter_gains_.exponents), 2);
    if (plan_.periodic) repeat_traces(rows);
    sum(gains);
    store(rows);
  }

 private:
  static constexpr Index kWidth = kLanes<T>;
  static constexpr Index kStep = Parts * kWidth;
  static constexpr int kBlock = 8 / Parts;  // lags, whose sums hide each other's latency
  static constexpr int kTaps = 4 / Parts;   // which fit 16 registers beside those

  static Index size(IndexRange range) { return range.end - range.begin; }

  static void clear(T* begin, T* end) {
    for (; begin < end; begin += kWidth) hn::Store(splat<T>(0), Tag<T>(), begin);
  }

  void gather(const T* first, Index count, Index pitch, Index step, IndexRange part, T* to) const {
    program_.moves.gather({first + part.begin * step, count, pitch, size(part), step, Parts},
                          std::span(program_.slots).first(Parts * size(part)), to);
  }

  /// Rows that are not evenly spaced, or that end early, are first copied to ones that are and
  /// do not.
  template <class RowOf>
  void gather_uneven(IndexRange rows, const RowOf& row_of, IndexRange part, T* to) const {
    const Index pitch = Parts * size(part);
    clear(even_rows_, even_rows_ + pitch * kWidth);
    for (Index lane = 0; lane < size(rows); ++lane) {
      const View<const T, 1> row = row_of(rows.begin + lane);
      const Index count = std::min(part.end, row.size()) - part.begin;
      if (count > 0) copy(&row[part.begin], row.stride(0), count, even_rows_ + lane * pitch, Parts);
    }
    gather(even_rows_, kWidth, pitch, Parts, {0, size(part)}, to);
  }

  static void copy(const T* from, Index from_step, Index count, T* to, Index to_step) {
    if (from_step == Parts && to_step == Parts) return void(std::copy_n(from, Parts * count, to));
    for (Index i = 0; i < count; ++i) std::copy_n(from + i * from_step, Parts, to + i * to_step);
  }

  void load_filters(IndexRange rows) {
    const auto filter_of = [&](Index row) {
      return (batch_.first_row + row) / batch_.rows_per_filter;
    };
    const View<const T, 2>& filters = batch_.filters;
    const Index first = filter_of(rows.begin), last = filter_of(rows.end - 1);
    const bool is_shared = first == last || filters.stride(0) == 0;
    const T* const start = filters[first].data();
    if (std::exchange(shared_filter_, is_shared ? start : nullptr) == start && is_shared) return;

    if (is_shared) {
      gather(start, kWidth, 0, filters.stride(1), program_.taps, filter_);
    } else if (batch_.rows_per_filter == 1) {
      gather(start, size(rows), filters.stride(0), filters.stride(1), program_.taps, filter_);
    } else {
      const auto filter = [&](Index row) { return filters[filter_of(row)]; };
      gather_uneven(rows, filter, program_.taps, filter_);
    }
    filter_gains_ = normalise(filter_, Parts * size(program_.taps), plan_.filter_norm_power);
    if (exponents_ == nullptr) return;
    HWY_ALIGN hwy::MakeSigned<T> given[kWidth];
    for (Index lane = 0; lane < kWidth; ++lane) {
      given[lane] =
          exponents_[is_shared ? first : filter_of(std::min(rows.begin + lane, rows.end - 1))];
    }
    filter_gains_.exponents = hn::Add(filter_gains_.exponents, hn::Load(IntegerTag<T>(), given));
  }

  void load_traces(IndexRange rows) const {
    const View<const T, 2>& traces = batch_.traces;
    if (batch_.extents == nullptr) {
      return gather(traces[rows.begin].data(), size(rows), traces.stride(0), traces.stride(1),
                    program_.samples, trace_);
    }
    const auto trace = [&](Index row) { return batch_.pair(plan_, row).trace; };
    gather_uneven(rows, trace, program_.samples, trace_);
  }

  void repeat_traces(IndexRange rows) const {
    const auto repeat = [&](Index period, Index lane, Index lanes) LAGWISE_INLINE_LAMBDA {
      Index at = detail::modulo(plan_.first_lag, period);
      for (Index i = 0; i < live_.end; ++i, at = at + 1 == period ? 0 : at + 1) {
        for (Index offset = lane; offset < kStep; offset += kWidth) {
          std::copy_n(trace_ + at * kStep + offset, lanes, window_ + i * kStep + offset);
        }
      }
    };
    if (batch_.extents == nullptr) return repeat(plan_.samples, 0, kWidth);
    for (Index lane = 0; lane < size(rows); ++lane) {
      repeat(std::max<Index>(1, batch_.extents[rows.begin + lane].samples), lane, 1);
    }
  }

  /// Each sample is loaded once for all of these taps.
  template <int Taps>
  static HWY_INLINE void add_products(const T* samples, const T* taps, Index tap_step, Vec<T> sign,
                                      Vec<T>* sums) {
    constexpr Tag<T> d;
    Cx<T> h[Taps];
    unroll<Taps>([&](int j) LAGWISE_INLINE_LAMBDA {
      h[j].re = hn::Load(d, taps + j * tap_step);
      if constexpr (Parts == 2) h[j].im = hn::Mul(sign, hn::Load(d, taps + j * tap_step + kWidth));
    });
    unroll<(kBlock + Taps - 1) * Parts>([&](int i) LAGWISE_INLINE_LAMBDA {
      const Vec<T> x = in_register(hn::Load(d, samples + i * kWidth));
      unroll<Taps>([&](int j) LAGWISE_INLINE_LAMBDA {
        const int k = i - j * Parts;
        if (k < 0 || k >= kBlock * Parts) return;
        sums[k] = hn::MulAdd(h[j].re, x, sums[k]);
        if constexpr (Parts == 2) {
          Vec<T>& other = sums[k ^ 1];
          other = k % 2 == 0 ? hn::MulAdd(h[j].im, x, other) : hn::NegMulAdd(h[j].im, x, other);
        }
      });
    });
  }

  void sum(const LaneGains<T>& gains) const {
    constexpr Tag<T> d;
    // Two steps reach any scale, and neither leaves the range unless the result does.
    const Exponents<T> half = hn::ShiftRight<1>(gains.exponents);
    const Vec<T> steps[2] = {power_of_two<T>(half),
                             power_of_two<T>(hn::Sub(gains.exponents, half))};
    const Vec<T> sign = splat<T>(plan_.convolves ? 1 : -1);
    const Index first_tap =
        plan_.convolves ? plan_.filter_samples - 1 - plan_.first_tap : plan_.first_tap;
    const T* const taps = filter_ + (first_tap - program_.taps.begin) * kStep;
    const Index tap_step = plan_.convolves ? -kStep : kStep;
    const T* const samples = plan_.periodic ? window_ : trace_;
    T* lags = result_ + plan_.leading_zeros * kStep;

    for (Index first = 0; first < lags_; first += kBlock, lags += kBlock * kStep) {
      clear(lags, lags + kBlock * kStep);
      const Index end = std::min(plan_.taps, live_.end - first);
      for (Index j = std::max<Index>(0, live_.begin - first - kBlock + 1); j < end;) {
        Vec<T> sums[kBlock * Parts];
        unroll<kBlock * Parts>([&](int i) LAGWISE_INLINE_LAMBDA { sums[i] = hn::Zero(d); });
        const T* const x = samples + (first - live_.begin) * kStep;
        const Index stop = std::min(j + kLongestPlainSum, end);
        for (; j + kTaps <= stop; j += kTaps) {
          add_products<kTaps>(x + j * kStep, taps + j * tap_step, tap_step, sign, sums);
        }
        for (; j < stop; ++j) add_products<1>(x + j * kStep, taps + j * tap_step, 0, sign, sums);
        unroll<kBlock * Parts>([&](int i) LAGWISE_INLINE_LAMBDA {
          hn::Store(hn::Add(sums[i], hn::Load(d, lags + i * kWidth)), d, lags + i * kWidth);
        });
      }
      unroll<kBlock * Parts>([&](int i) LAGWISE_INLINE_LAMBDA {
        const Vec<T> total = hn::Mul(hn::Load(d, lags + i * kWidth), gains.factors);
        hn::Store(hn::Mul(hn::Mul(total, steps[0]), steps[1]), d, lags + i * kWidth);
      });
    }
    clear(result_ + (plan_.leading_zeros + plan_.lags) * kStep, result_ + plan_.outputs * kStep);
  }

  void store(IndexRange rows) const {
    const View<T, 2>& results = batch_.results;
    if (batch_.extents == nullptr) {
      return program_.moves.scatter(result_, program_.slots.data(), 1,
                                    {results[rows.begin].data(), size(rows), results.stride(0),
                                     plan_.outputs, results.stride(1), Parts});
    }
    const Index pitch = Parts * plan_.outputs;
    program_.moves.scatter(result_, program_.slots.data(), 1,
                           {even_rows_, kWidth, pitch, plan_.outputs, Parts, Parts});
    for (Index lane = 0; lane < size(rows); ++lane) {
      const RowPair<T> pair = batch_.pair(plan_, rows.begin + lane);
      T* const row = even_rows_ + lane * pitch;
      const Index outputs = pair.result.size();
      std::fill(row + Parts * std::min(plan_.leading_zeros + pair.lags, outputs),
                row + Parts * outputs, T{0});
      copy(row, Parts, outputs, pair.result.data(), pair.result.stride(0));
    }
  }

  LaneGains<T> filter_gains_{};
  const LaneProgram<T>& program_;
  const RowPlan& plan_;
  const RowBatch<T>& batch_;
  const int* exponents_;
  Index lags_;
  IndexRange live_;  // the samples that are not padding, counted from the first lag
  Index trace_size_, window_size_;
  Scratch scratch_;
  T *trace_, *window_, *filter_, *result_, *even_rows_;
  const T* shared_filter_ = nullptr;  // which every lane holds
};

template <class T, int Parts>
void run_groups(const LaneProgram<T>& program, const RowBatch<T>& batch, const int* exponents,
                RangeQueue& groups) {
  LaneGroup<T, Parts> group(program, batch, exponents);
  while (const auto range = groups.take()) {
    for (Index first = range->begin * kLanes<T>; first < range->end * kLanes<T>;
         first += kLanes<T>) {
      group.run({first, std::min(first + kLanes<T>, batch.rows())});
    }
  }
}

template <class T>
LaneSums<T> choose_lane_sums(int parts) {
  return parts == 1 ? run_groups<T, 1> : run_groups<T, 2>;
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {

template <class T>
LaneSums<T> lane_sums(InstructionSet set, int parts) {
  return LAGWISE_FOR_INSTRUCTION_SET(set, choose_lane_sums<T>)(parts);
}

template LaneSums<float> lane_sums(InstructionSet, int);
template LaneSums<double> lane_sums(InstructionSet, int);

}  // namespace lagwise::cpu
#endif
