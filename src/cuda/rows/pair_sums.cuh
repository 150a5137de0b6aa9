// A batch of pairs as kernels see it, and its defining sum.
#pragma once

#include "core/rows/engine.hpp"
#include "cuda/correlation/rows.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda {

template <class T>
struct PairJob {
  detail::RowPlan plan;
  detail::RowBatch<T> batch;
  /// One over the norms, if the plan divides by them. Those of filters start with row 0's.
  const WideNumber* of_traces = nullptr;
  const WideNumber* of_filters = nullptr;

  LAGWISE_HOST_DEVICE Index filter_of(Index row) const {
    const Index group = batch.rows_per_filter;
    return batch.filters.stride(0) == 0 ? 0 : (batch.first_row % group + row) / group;
  }
  LAGWISE_DEVICE WideNumber trace_gain(Index row) const {
    return of_traces != nullptr ? of_traces[row] : WideNumber{};
  }
  LAGWISE_DEVICE WideNumber filter_gain(Index row) const {
    return of_filters != nullptr ? of_filters[filter_of(row)] : WideNumber{};
  }
  LAGWISE_DEVICE WideNumber gain(Index row) const {
    const WideNumber x = trace_gain(row), h = filter_gain(row);
    return {x.mantissa * h.mantissa * (plan.filter_norm_power == 2 ? h.mantissa : 1),
            x.exponent + plan.filter_norm_power * h.exponent};
  }
};

/// In float64. Writes each row's `lags`.
template <class T>
void sum_directly(const Card& card, const PairJob<T>& job, cudaStream_t stream);

}  // namespace lagwise::cuda
