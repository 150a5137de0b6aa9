// The fused kernel for every card from sm_75 up. A window is staged where its tiles will lie, to
// fit in 64 KB, and other blocks work while one waits for memory.
#include "cuda/correlation/gather.cuh"
#include "cuda/correlation/passes.cuh"

namespace lagwise::cuda {
namespace {

template <class P, class T = typename P::Element>
__global__ void __launch_bounds__(P::kThreads, P::kBlocks)
    filter_in_turn(const __grid_constant__ FusedArguments<T> arguments) {
  const int count = arguments.list.header->count;
  if (static_cast<int>(blockIdx.x) >= count) return;
  auto& shared = shared_memory<typename P::Shared>();
  T* const stage = reinterpret_cast<T*>(shared.tiles);
  P passes(shared, arguments);
  for (int w = blockIdx.x; w < count; w += gridDim.x) {
    const Window<T>& window = arguments.list.windows[w];
    const Source<T> source = window.source;
    passes.use_spectrum(window.spectrum);
    fill_stage<16>(stage, P::kLength, source, arguments.sample_step, window.scale, threadIdx.x,
                   P::kThreads);
    __syncthreads();
    typename P::Columns columns;
    P::first_pass(stage, columns);
    __syncthreads();
    passes.for_my_cells([&](int c, int k, Complex<T>& cell) { cell = columns[c][k]; });
    __syncthreads();
    passes.filter_tile();
    __syncthreads();
    P::clear_idle_column(columns);
    passes.for_my_cells([&](int c, int k, Complex<T>& cell) { columns[c][k] = cell; });
    __syncthreads();
    passes.last_pass(columns, window);
  }
}

template <class T, int Outer, int R, int Blocks, bool Cyclic = false>
SizeClass<T> portable(double nanoseconds) {
  using P = Passes<T, Outer, R, Blocks, Cyclic>;
  return {filter_in_turn<P>, Outer, R, Cyclic, sizeof(typename P::Shared), nanoseconds};
}

}  // namespace

std::vector<SizeClass<float>> float_portable_classes() {
  return {portable<float, 4, 8, 16>(1.8), portable<float, 4, 16, 8>(5.6),
          portable<float, 8, 16, 4>(11.0), portable<float, 16, 16, 2>(23.0),
          portable<float, 8, 16, 3, true>(14.0)};
}

std::vector<SizeClass<double>> double_portable_classes() {
  return {portable<double, 4, 8, 12>(3.2), portable<double, 4, 16, 4>(12.0),
          portable<double, 8, 16, 2>(24.0)};
}

}  // namespace lagwise::cuda
