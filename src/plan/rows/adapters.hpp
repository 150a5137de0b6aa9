// The kernels of a Correlator that run row with row: autocorrelation, and complex filters.
#pragma once

#include "core/memory/run_batch.hpp"
#include "lagwise/array.hpp"
#include "plan/rows/compiled_rows.hpp"

namespace lagwise::detail {

template <class T>
class Autocorrelation final : public ChannelKernel<T> {
 public:
  Autocorrelation(const Device& device, Index samples, const CorrelatorOptions& options)
      : rows_(device, samples, samples, options, RowUse::autocorrelation) {}

  const CorrelationPlan& plan() const { return rows_.plan(); }

  void run(const Device& device, const ChannelBatch<T>& batch) const override {
    const auto traces = real_parts(batch.traces.transposed(0, 1)[0]);
    rows_.kernel().run(
        device, RowBatch<PartOf<T>>{traces, traces, real_parts(batch.results.transposed(0, 1)[0])});
  }

  std::string describe() const override { return rows_.kernel().describe(); }

 private:
  CompiledRows<T> rows_;
};

/// Keeps its filters on the device. Kernels transform one once for all the rows that share it.
template <class T>
class KeptFilters final : public CorrelationKernel<T> {
 public:
  KeptFilters(const Device& device, const View<const T, 2>& filters, Index samples,
              const CorrelatorOptions& options, bool shorter_traces)
      : rows_(device, samples, filters.shape(1), options,
              shorter_traces ? RowUse::shorter_traces : RowUse::kept_filters),
        filters_(device, filters) {}

  const CorrelationPlan& plan() const { return rows_.plan(); }

  void run(const Device& device, const CorrelationBatch<T>& batch) const override {
    const auto filters = filters_.read(device);
    rows_.kernel().run(
        device,
        RowBatch<PartOf<T>>{real_parts(batch.traces), real_parts(filters.view()),
                            real_parts(batch.results), batch.first_row, batch.rows_per_filter});
  }

  /// On a GPU this waits for the offsets, to list the rows that suit the plan.
  void run(const Device& device, const RaggedCorrelationBatch<T>& batch) const override {
    const auto on_host = [&](const Index* offsets) {
      std::vector<Index> copy(batch.rows + 1);
      read_to_host(device,
                   {View<const Index, 1>::unchecked(offsets, {copy.size()}, {1}, device.memory())},
                   View<Index, 1>(copy));
      return copy;
    };
    const std::vector<Index> from = on_host(batch.trace_offsets),
                             to = on_host(batch.result_offsets);
    const int parts = rows_.plan().parts;
    std::vector<RowExtent> chosen;
    for (Index row = 0; row < batch.rows; ++row) {
      const Index samples = from[row + 1] - from[row];
      if (samples < batch.shortest || samples > plan().samples) continue;
      chosen.push_back({parts * from[row], samples, parts * to[row], to[row + 1] - to[row]});
    }
    if (chosen.empty()) return;

    const Index count = std::ssize(chosen);
    const Array<RowExtent, 1> list(device, chosen);
    const auto extents = list.read(device);
    const auto filters = filters_.read(device);
    const auto traces = View<const T, 2>::unchecked(batch.traces, {count, plan().samples}, {0, 1});
    const auto results = View<T, 2>::unchecked(batch.results, {count, plan().outputs}, {0, 1});
    rows_.kernel().run(device, RowBatch<PartOf<T>>{real_parts(traces), real_parts(filters.view()),
                                                   real_parts(results), 0, count, extents.data()});
  }

  std::string describe() const override { return "complex; " + rows_.kernel().describe(); }

 private:
  CompiledRows<T> rows_;
  Array<T, 2> filters_;
};

}  // namespace lagwise::detail
