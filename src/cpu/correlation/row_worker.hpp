// One thread's share of a batch: windows in, finished lags out.
#pragma once

#include <memory>
#include <vector>

#include "core/correlation/engine.hpp"
#include "cpu/aligned_buffer.hpp"
#include "cpu/correlation/block_writer.hpp"
#include "cpu/correlation/window_filter.hpp"
#include "cpu/correlation/window_reader.hpp"

namespace lagwise::cpu {

/// What all workers of a plan share.
///
/// A block is a fixed run of segments: what is rescaled if it leaves the range of T, what goes to
/// memory together, and the smallest piece of work for a thread.
template <class T>
struct RowProgram {
  RowProgram(const RowRoutines<T>& routines, const detail::CorrelationPlan& windows,
             std::unique_ptr<WindowFilter<T>> window_filter,
             std::span<const detail::Filter> filters);

  RowRoutines<T> code;
  detail::CorrelationPlan plan;
  std::unique_ptr<WindowFilter<T>> filter;
  std::vector<int> exponents;
  std::vector<Gain<T>> gains;  // of those exponents
  Index block_segments;
  Index blocks;  // in the longest row
  Index prefetch_step;
  Index stores_per_leaf;
  /// Offsets in a worker's scratch memory, after the filter's own work area.
  struct {
    Index results[2], gathered, terms, errors, end;
  } scratch;
};

template <class T>
struct Row {
  View<const T, 1> trace;
  View<T, 1> result;
  Index filter = 0;
};

template <class T>
class RowWorker {
 public:
  /// With `streaming`, results bypass the caches. They are all in memory when the worker is gone.
  RowWorker(const RowProgram<T>& program, bool streaming);

  /// The part of the gain that depends on the trace.
  WideNumber trace_gain(const Row<T>& row) const;

  /// Computes some blocks of a row, and meanwhile prefetches the trace that starts at `next`.
  /// Block 0 includes the zeros outside the overlap.
  void run(const Row<T>& row, detail::IndexRange blocks, WideNumber trace_gain, const T* next);

 private:
  WindowReader<T> reader_of(const Row<T>& row) const;
  T filter_block(const Row<T>& row, detail::IndexRange lags, int exponent, T* result);

  const RowProgram<T>& program_;
  Scratch scratch_;
  BlockWriter<T> writer_;
  int turn_ = 0;  // one result buffer fills while the other is stored
};

}  // namespace lagwise::cpu
