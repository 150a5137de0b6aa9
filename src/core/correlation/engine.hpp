// What the planner asks of a back end for 1-D correlation. Convolution, named windows and the
// filter's own scale have been reduced to this by then.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/integers.hpp"
#include "lagwise/correlator.hpp"

namespace lagwise::detail {

/// A row of results has `outputs` columns. For k in [0, lags),
///
///     result[leading_zeros + k] = gain * sum over j < taps of h[j] X[first_lag + k + j]
///
/// and every other column is exactly zero. X is the trace, zero outside [0, samples) or, if
/// `periodic`, repeated. `lags` may be 0.
struct CorrelationProblem {
  Index samples = 0;
  Index taps = 0;
  Index first_lag = 0;
  Index lags = 0;
  Index leading_zeros = 0;
  Index outputs = 0;
  bool periodic = false;
  /// The gain also divides by the L2 norm of the whole trace, unless that is zero.
  bool divide_by_norm = false;

  /// One past the last index of X that a wanted lag reads.
  LAGWISE_HOST_DEVICE Index sample_end() const { return first_lag + lags + taps - 1; }
  /// A lag meets no more taps than the trace has samples.
  Index taps_met() const { return periodic || taps < samples ? taps : samples; }
  /// Whether the wanted lags read enough of a trace to pay for a copy of it all.
  bool reads_much() const { return 4 * (lags + taps) >= samples; }
};

/// A real transform of `length` points, and the time to filter one window with it.
///
/// A right-angle transform works modulo z^length + 1: what wraps round changes sign. A cyclic one
/// works modulo z^length - 1, and is used only for periodic traces of exactly that length.
struct Transform {
  Index length = 0;
  bool cyclic = false;
  double nanoseconds = 0;
};

/// Unless the method is direct, the work is `segments` x `partitions` windows of X.
///
/// Window (s, p) is `transform.length` points from X[window_start(s, p)] on, with zeros from
/// X[sample_end()] on. It is filtered by `filter_response` for partition p. Its first `hop`
/// outputs, summed over p, are the lags from s * hop on.
struct CorrelationPlan : CorrelationProblem {
  Method method = Method::direct;
  Transform transform;
  Index segments = 1;
  Index hop = 0;
  Index partitions = 1;
  Index partition_taps = 0;
  /// The part of `first_lag` that the response takes care of. A lone window uses it to start at
  /// sample 0, and to share its padding between both ends of the trace.
  Index response_lag = 0;
  /// The cost model's estimate for one trace: on one core, or on the whole GPU.
  double nanoseconds = 0;
  /// The cores that may compute its tables.
  int threads = 1;

  LAGWISE_HOST_DEVICE Index window_start(Index segment, Index partition) const {
    return first_lag - response_lag + segment * hop + partition * partition_taps;
  }

  /// The partitions whose window meets a trace of `length` samples. The others add nothing and
  /// are skipped, as the direct method skips taps, so a long filter on a short trace stays cheap.
  LAGWISE_HOST_DEVICE IndexRange live_partitions(Index segment, Index length) const {
    if (periodic || partitions == 1) return {0, partitions};
    const Index start = window_start(segment, 0);
    const Index gap = -(start + transform.length);
    const Index begin = gap < 0 ? 0 : gap / partition_taps + 1;
    const Index end = start < length ? divide_up(length - start, partition_taps) : 0;
    return {begin, end < partitions ? end : partitions};
  }

  /// No segment has more live partitions than this.
  LAGWISE_HOST_DEVICE Index most_live_partitions() const {
    const Index reach = divide_up(samples + transform.length, partition_taps);
    return periodic || partitions < reach ? partitions : reach;
  }
};

/// The filter is `taps` times 2^exponent. The taps' absolute values sum to between 1/32 and 1/16
/// (unless they are all zero or not finite), so nothing after the forward transform can overflow,
/// and no filter is too quiet or too loud for the element type.
struct Filter {
  std::vector<double> taps;
  int exponent = 0;
};

/// Rows in the back end's own memory, with any strides. Row r uses filter
/// (first_row + r) / rows_per_filter.
template <class T>
struct CorrelationBatch {
  View<const T, 2> traces;
  View<T, 2> results;
  Index first_row = 0;
  Index rows_per_filter = 1;
};

/// Rows of different lengths in the back end's own memory, all for filter 0. A kernel handles the
/// rows of `shortest` (at least 1) to `plan.samples` samples, and leaves the others alone.
///
/// A row's own length takes the place of `samples`, and the width of its result, at most
/// `plan.outputs` and perhaps 0, takes the place of `outputs`. Unless the trace is periodic, lags
/// past its last sample are exactly zero. The transform is never cyclic.
template <class T>
struct RaggedCorrelationBatch {
  Index rows = 0;
  Index shortest = 1;
  const T* traces = nullptr;
  const Index* trace_offsets = nullptr;  // rows + 1
  T* results = nullptr;
  const Index* result_offsets = nullptr;  // rows + 1
};

/// A plan with its tables. `run` may be called from several threads and streams at once. A row's
/// bits depend on the plan, its filter and its own samples, and on nothing else.
template <class T>
class CorrelationKernel {
 public:
  virtual ~CorrelationKernel() = default;

  virtual void run(const Device& device, const CorrelationBatch<T>& batch) const = 0;
  virtual void run(const Device& device, const RaggedCorrelationBatch<T>& batch) const = 0;

  /// The end of `explain()`, such as "radices 10 x 6, 1 pass over memory".
  virtual std::string describe() const = 0;
};

/// A back end's offer to the cost model, and the maker of its kernels.
template <class T>
class CorrelationEngine {
 public:
  virtual ~CorrelationEngine() = default;

  /// In order of length.
  virtual std::span<const Transform> transforms() const = 0;
  virtual double direct_nanoseconds(const CorrelationProblem& problem) const = 0;
  /// To move one element between the processor and its memory.
  virtual double element_nanoseconds() const = 0;

  virtual std::unique_ptr<CorrelationKernel<T>> compile(const CorrelationPlan& plan,
                                                        std::span<const Filter> filters) const = 0;
};

}  // namespace lagwise::detail
