#include "cuda/correlation/row_kernel.hpp"

#include "cuda/correlation/norms.cuh"

namespace lagwise::cuda {
namespace {

using detail::divide_up;

// The order of the chosen rows varies from run to run, but no result depends on it.
__global__ void choose_rows(const Index* offsets, Index rows, Index shortest, Index longest,
                            Index* chosen, unsigned long long* count) {
  Team(1).for_each_item(rows, [&](Index row) {
    const Index samples = offsets[row + 1] - offsets[row];
    if (samples >= shortest && samples <= longest) chosen[atomicAdd(count, 1ULL)] = row;
  });
}

template <class T>
__global__ void zero_margins(const __grid_constant__ Rows<T> rows, Index pieces) {
  const Team warp(kWarp);
  warp.for_each_item(rows.size() * pieces, [&](Index item) {
    const Row<T> row = rows[item / pieces];
    const Index zeros = row.outputs - row.lags;
    for (Index i = item % pieces * kWarp + warp.lane(); i < zeros; i += pieces * kWarp) {
      row.result[(i < rows.plan.leading_zeros ? i : i + row.lags) * rows.result_step] = 0;
    }
  });
}

template <class T>
struct Traces {
  Rows<T> rows;

  LAGWISE_DEVICE Index size() const { return rows.size(); }
  LAGWISE_DEVICE View<const T, 1> operator[](Index i) const {
    const Row<T> row = rows[i];
    return View<const T, 1>::unchecked(row.trace, {row.samples}, {rows.sample_step});
  }
};

}  // namespace

template <class T>
Scratch<WideNumber> measure_norms(const Workspace& workspace, const Rows<T>& rows,
                                  cudaStream_t stream) {
  return inverse_norms<T>(workspace, Traces<T>{rows}, rows.most, rows.plan.samples, stream);
}

template decltype(measure_norms<float>) measure_norms<float>;
template decltype(measure_norms<double>) measure_norms<double>;

template <class T>
RowKernel<T>::RowKernel(const Workspace& workspace, const detail::CorrelationPlan& plan,
                        std::span<const detail::Filter> filters)
    : workspace_(workspace), plan_(plan) {
  std::vector<int> exponents;
  for (const detail::Filter& filter : filters) exponents.push_back(filter.exponent);
  filter_exponents_ = workspace.upload(exponents);
}

template <class T>
void RowKernel<T>::run(const Device& device, const detail::CorrelationBatch<T>& batch) const {
  const CurrentDevice current(workspace_.card().ordinal);
  Rows<T> rows{plan_, batch.traces.shape(0), batch.traces.data(), batch.results.data()};
  rows.sample_step = batch.traces.stride(1);
  rows.result_step = batch.results.stride(1);
  rows.trace_stride = batch.traces.stride(0);
  rows.result_stride = batch.results.stride(0);
  rows.first_row = batch.first_row;
  rows.rows_per_filter = batch.rows_per_filter;
  run_rows(rows, device.stream());
}

template <class T>
void RowKernel<T>::run(const Device& device, const detail::RaggedCorrelationBatch<T>& batch) const {
  if (batch.rows == 0) return;
  const CurrentDevice current(workspace_.card().ordinal);
  const cudaStream_t stream = device.stream();
  const auto chosen = workspace_.scratch<Index>(batch.rows, stream);
  const auto count = workspace_.scratch<unsigned long long>(1, stream);
  check(cudaMemsetAsync(count.get(), 0, sizeof(*count), stream), "clearing a counter");
  launch(choose_rows, grid_for(workspace_.card(), batch.rows, 1), stream, batch.trace_offsets,
         batch.rows, batch.shortest, plan_.samples, chosen.get(), count.get());

  Rows<T> rows{plan_, batch.rows, batch.traces, batch.results};
  rows.trace_offsets = batch.trace_offsets;
  rows.result_offsets = batch.result_offsets;
  rows.chosen = chosen.get();
  rows.chosen_count = count.get();
  // A few long rows among many short ones: preparing for all of them to be long would cost far
  // more than waiting for the count.
  constexpr Index kMostSamplesUnseen = Index{1} << 33;
  if (batch.rows > kMostSamplesUnseen / plan_.samples || takes_many_rounds(batch.rows)) {
    check(cudaMemcpyAsync(&rows.most, count.get(), sizeof(Index), cudaMemcpyDeviceToHost, stream),
          "counting rows");
    check(cudaStreamSynchronize(stream), "counting rows");
  }
  run_rows(rows, stream);
}

template <class T>
void RowKernel<T>::run_rows(Rows<T> rows, cudaStream_t stream) const {
  if (rows.most == 0) return;
  rows.filter_exponents = filter_exponents_.data();
  const Index zeros = plan_.outputs - (rows.chosen != nullptr ? 0 : plan_.lags);
  if (zeros > 0) {
    const Index pieces = divide_up(zeros, kPiece);
    launch(zero_margins<T>, grid_for(workspace_.card(), rows.most * pieces, kWarp), stream, rows,
           pieces);
  }
  if (plan_.lags == 0) return;
  Scratch<WideNumber> norms;
  if (plan_.divide_by_norm) norms = measure_norms(workspace_, rows, stream);
  rows.inverse_norms = norms.get();
  correlate(rows, stream);
}

template class RowKernel<float>;
template class RowKernel<double>;

}  // namespace lagwise::cuda
