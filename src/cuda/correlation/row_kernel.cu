#include "cuda/correlation/row_kernel.hpp"

#include "cuda/threads.cuh"

namespace lagwise::cuda {
namespace {

using detail::divide_up;

// Long rows are cut into pieces of this many elements, one for each warp.
constexpr Index kPiece = 4096;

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

/// Sums of squares at three scales, of which one is in range for any finite float64 trace.
struct Squares {
  static constexpr int kScales = 3;
  static constexpr int kBits = 600;
  double sums[kScales];  // of the samples times 1, 2^-kBits and 2^kBits
};

template <class T>
constexpr int kScalesNeeded = sizeof(T) < sizeof(double) ? 1 : Squares::kScales;

/// Adds term(i, scale) over i in [begin, end) across a warp.
template <class T, class Term>
LAGWISE_DEVICE Squares add_squares(Index begin, Index end, Term term) {
  const Team warp(kWarp);
  KahanSum<double> sums[kScalesNeeded<T>];
#pragma unroll 4
  for (Index i = begin + warp.lane(); i < end; i += kWarp) {
#pragma unroll
    for (int s = 0; s < kScalesNeeded<T>; ++s) sums[s].add(term(i, s));
  }
  Squares total{};
#pragma unroll
  for (int s = 0; s < kScalesNeeded<T>; ++s) total.sums[s] = warp.sum(sums[s].value);
  return total;
}

template <class T>
__global__ void square_pieces(const __grid_constant__ Rows<T> rows, Index pieces, Squares* out) {
  const Team warp(kWarp);
  warp.for_each_item(rows.size() * pieces, [&](Index item) {
    const Row<T> row = rows[item / pieces];
    const Index begin = item % pieces * kPiece;
    const Squares squares =
        add_squares<T>(begin, std::min(begin + kPiece, row.samples), [&](Index i, int scale) {
          const double factor = scale == 0 ? 1 : scale == 1 ? 0x1p-600 : 0x1p600;
          const double sample = row.trace[i * rows.sample_step] * factor;
          return sample * sample;
        });
    if (warp.lane() == 0) out[item] = squares;
  });
}

LAGWISE_DEVICE WideNumber inverse_norm(const Squares& squares) {
  double sum = squares.sums[0];
  int bits = 0;
  if (!(sum < 0x1p1000)) {
    sum = squares.sums[1] == 0 ? sum : squares.sums[1];
    bits = -Squares::kBits;
  } else if (sum < 0x1p-900) {
    sum = squares.sums[2];
    bits = Squares::kBits;
  }
  if (sum == 0) return {};
  if (!(sum <= std::numeric_limits<double>::max()))
    return {std::numeric_limits<double>::quiet_NaN(), 0};
  int exponent = 0;
  const double mantissa = frexp(1 / sqrt(sum), &exponent);
  return {mantissa, exponent + bits};
}

template <class T>
__global__ void invert_norms(const __grid_constant__ Rows<T> rows, Index pieces,
                             const Squares* squares, WideNumber* out) {
  const Team warp(kWarp);
  warp.for_each_item(rows.size(), [&](Index row) {
    const Squares total = add_squares<T>(
        0, pieces, [&](Index i, int scale) { return squares[row * pieces + i].sums[scale]; });
    if (warp.lane() == 0) out[row] = inverse_norm(total);
  });
}

}  // namespace

template <class T>
Scratch<WideNumber> measure_norms(const Workspace& workspace, const Rows<T>& rows,
                                  cudaStream_t stream) {
  const Index pieces = divide_up(rows.plan.samples, kPiece);
  const auto squares = workspace.scratch<Squares>(rows.most * pieces, stream);
  auto norms = workspace.scratch<WideNumber>(rows.most, stream);
  launch(square_pieces<T>, grid_for(workspace.card(), rows.most * pieces, kWarp), stream, rows,
         pieces, squares.get());
  launch(invert_norms<T>, grid_for(workspace.card(), rows.most, kWarp), stream, rows, pieces,
         squares.get(), norms.get());
  return norms;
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
