// The fused kernel for every card from sm_75 up. A window is staged where its tiles will lie, to
// fit in 64 KB, and other blocks work while one waits for memory.
#include "cuda/correlation/gather.cuh"
#include "cuda/correlation/passes.cuh"

namespace lagwise::cuda {
namespace {

template <class P>
constexpr int kColumnsPerThread = detail::divide_up(P::kColumns, P::kThreads);

/// Calls visit(c, column) on this thread's c-th column.
template <class P, class F>
LAGWISE_DEVICE void for_my_columns(F visit) {
#pragma unroll
  for (int c = 0; c < kColumnsPerThread<P>; ++c) {
    const unsigned column = threadIdx.x + c * P::kThreads;
    if ((c + 1) * P::kThreads <= P::kColumns || column < P::kColumns) visit(c, column);
  }
}

template <class P, class T = typename P::Element>
__global__ void __launch_bounds__(P::kThreads, P::kBlocks)
    filter_in_turn(const __grid_constant__ FusedArguments<T> arguments) {
  const int count = arguments.list.header->count;
  if (static_cast<int>(blockIdx.x) >= count) return;
  auto& shared = shared_memory<typename P::Shared>();
  T* const stage = reinterpret_cast<T*>(shared.tiles);
  P passes(shared, arguments);
  int spectrum = -1;
  for (int w = blockIdx.x; w < count; w += gridDim.x) {
    const Window<T>& window = arguments.list.windows[w];
    const Source<T> source = window.source;
    if (window.spectrum != spectrum) passes.load_spectrum(spectrum = window.spectrum);
    fill_stage<16>(stage, P::kLength, source, arguments.sample_step, window.scale, threadIdx.x,
                   P::kThreads);
    __syncthreads();
    typename P::Column columns[kColumnsPerThread<P>] = {};
    for_my_columns<P>([&](int c, unsigned column) { P::first_pass(stage, column, columns[c]); });
    __syncthreads();
    for_my_columns<P>([&](int c, unsigned column) {
      passes.for_each_cell(column, [&](int k, Complex<T>& cell) { cell = columns[c][k]; });
    });
    __syncthreads();
    passes.filter_tile();
    __syncthreads();
    for_my_columns<P>([&](int c, unsigned column) {
      passes.for_each_cell(column, [&](int k, Complex<T>& cell) { columns[c][k] = cell; });
      passes.last_pass(columns[c], column, window);
    });
    __syncthreads();
  }
}

template <class T, int Outer, int R, int Blocks, int Options = 0>
SizeClass<T> portable(double nanoseconds) {
  using P = Passes<T, Outer, R, Blocks, Options>;
  return {filter_in_turn<P>, Outer, R, P::kCyclic, sizeof(typename P::Shared), nanoseconds};
}

}  // namespace

std::vector<SizeClass<float>> float_portable_classes() {
  return {portable<float, 4, 8, 16>(1.4), portable<float, 4, 16, 8>(5.4),
          portable<float, 8, 16, 4>(11.2), portable<float, 16, 16, 2>(25.6),
          portable<float, 8, 16, 3, kCyclicTransform>(13.8)};
}

std::vector<SizeClass<double>> double_portable_classes() {
  return {portable<double, 4, 8, 12>(2.5), portable<double, 4, 16, 4>(11.2),
          portable<double, 8, 16, 2>(23.5)};
}

}  // namespace lagwise::cuda
