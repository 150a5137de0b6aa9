// What the planner asks of a back end when the filters are data: row with row, autocorrelation and
// delays. Complex signals come here too, whatever their filters are.
#pragma once

#include "core/channels/engine.hpp"

namespace lagwise::detail {

/// The sum of CorrelationProblem, with conj(h[j]) for complex samples. Lengths count samples, so a
/// complex window of L samples takes the passes of a real one of 2 L: its real parts are the first
/// half, and its imaginary parts the second.
struct RowPlan : CorrelationPlan {
  /// The elements in a sample: 2 if it is complex.
  int parts = 1;
  /// h is `taps` samples of a row of filters from `first_tap` on. For a convolution that row is
  /// first reversed and conjugated.
  Index first_tap = 0;
  bool convolves = false;
  /// Results are divided by this power of the L2 norm of the whole row of filters, unless that is
  /// zero, as `divide_by_norm` does for the trace.
  int filter_norm_power = 0;
  /// The filter is the trace, and the only window holds just that, so one transform serves both.
  bool window_is_filter = false;
  /// The length of a whole row of filters.
  Index filter_samples = 0;
};

/// A row of a ragged batch. Offsets count elements, and lengths count samples.
struct RowExtent {
  Index trace_offset;
  Index samples;
  Index result_offset;
  Index outputs;
};

/// The elements of these views are real parts. An imaginary part follows its real part in memory.
template <class T>
struct RowPair {
  View<const T, 1> trace;
  View<const T, 1> filter;
  View<T, 1> result;
  /// The columns from `leading_zeros` on that are not zero by definition.
  Index lags;

  /// h, before it is conjugated.
  LAGWISE_HOST_DEVICE View<const T, 1> taps(const RowPlan& plan) const {
    const Index first = plan.convolves ? filter.size() - 1 - plan.first_tap : plan.first_tap;
    return View<const T, 1>::unchecked(&filter[first], {plan.taps},
                                       {plan.convolves ? -filter.stride(0) : filter.stride(0)});
  }
};

/// Rows in the back end's own memory, with any strides. Row r uses the filter
/// (first_row + r) / rows_per_filter.
template <class T>
struct RowBatch {
  View<const T, 2> traces;
  View<const T, 2> filters;
  View<T, 2> results;
  Index first_row = 0;
  Index rows_per_filter = 1;
  /// If it is not null, the rows differ in length, as in RaggedCorrelationBatch.
  const RowExtent* extents = nullptr;

  LAGWISE_HOST_DEVICE Index rows() const { return results.shape(0); }

  LAGWISE_HOST_DEVICE RowPair<T> pair(const RowPlan& plan, Index row) const {
    const Index place = first_row + row;
    const View<const T, 1> filter = filters[rows_per_filter == 1 ? place : place / rows_per_filter];
    if (extents == nullptr) return {traces[row], filter, results[row], plan.lags};
    const RowExtent extent = extents[row];
    Index lags = extent.outputs - plan.leading_zeros;
    if (lags > plan.lags) lags = plan.lags;
    if (!plan.periodic && lags > extent.samples - plan.first_lag) {
      lags = extent.samples - plan.first_lag;
    }
    return {View<const T, 1>::unchecked(traces.data() + extent.trace_offset, {extent.samples},
                                        {traces.stride(1)}),
            filter,
            View<T, 1>::unchecked(results.data() + extent.result_offset, {extent.outputs},
                                  {results.stride(1)}),
            lags < 0 ? 0 : lags};
  }
};

/// Real rows, and where the peak of each pair's results goes. See core/rows/delay.hpp.
template <class T>
struct DelayBatch {
  View<const T, 2> traces;
  View<const T, 2> filters;
  View<double, 1> lags;
  View<T, 1> scores;
  /// The lags to search. The plan's outputs are those, with kDelayMargin more on each side.
  Lags window = Lags::full();
  bool absolute = false;
  /// The window is a whole period, so a peak may lie up to a lag beyond either end.
  bool endless = false;
};

/// A plan with its tables. It may be called from several threads and streams at once. A row's bits
/// depend on the plan and on the samples of its trace and its filter, and on nothing else.
template <class T>
class RowKernel {
 public:
  virtual ~RowKernel() = default;

  virtual void run(const Device& device, const RowBatch<T>& batch) const = 0;
  virtual void run(const Device& device, const DelayBatch<T>& batch) const = 0;
  /// The end of `explain()`.
  virtual std::string describe() const = 0;
};

/// Prices are for real samples, as in CorrelationEngine. They leave out the filter's transform.
template <class T>
class RowEngine {
 public:
  virtual ~RowEngine() = default;

  /// In order of length.
  virtual std::span<const Transform> transforms() const = 0;
  virtual double direct_nanoseconds(const CorrelationProblem& problem) const = 0;
  /// What partitions cost besides, for each point.
  virtual double element_nanoseconds() const = 0;

  virtual std::unique_ptr<RowKernel<T>> compile(const RowPlan& plan) const = 0;
};

}  // namespace lagwise::detail
