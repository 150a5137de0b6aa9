// The fused kernel for windows that leave no room for a stage, on sm_90 and later. The next window
// waits in L2 instead. The tiles of the longest are shared among the blocks of a cluster.
#pragma once

#include "cuda/correlation/passes.cuh"

namespace lagwise::cuda {

template <class P>
struct UnstagedShared {
  typename P::Shared passes;
  Window<typename P::Element> windows[2];
};

template <class P>
LAGWISE_DEVICE void wait_for_all_tiles() {
  if constexpr (P::kCluster == 1) {
    __syncthreads();
  } else {
    wait_for_cluster();
  }
}

template <class P, class T>
LAGWISE_DEVICE void run_unstaged(const FusedArguments<T>& arguments) {
  const int count = arguments.list.header->count;
  int index = blockIdx.x / P::kCluster;
  if (index >= count) return;
  auto& shared = shared_memory<UnstagedShared<P>>();
  P passes(shared.passes, arguments);
  if (threadIdx.x == 0) shared.windows[0] = arguments.list.windows[index];

  // Each block takes every so many warps of columns, since there may be too few for all threads.
  const unsigned first_column =
      (threadIdx.x / kWarp * P::kCluster + blockIdx.x % P::kCluster) * kWarp + threadIdx.x % kWarp;
  int spectrum = -1;
  for (unsigned turn = 0;; ++turn) {
    const Window<T>& incoming = shared.windows[turn % 2];
    Window<T>& other = shared.windows[(turn + 1) % 2];
    wait_for_all_tiles<P>();
#pragma unroll 1
    for (unsigned column = first_column; column < P::kColumns; column += P::kRows) {
      typename P::Column cells;
      if (turn > 0) {
        passes.for_each_cell(column, [&](int k, Complex<T>& cell) { cells[k] = cell; });
        passes.last_pass(cells, column, other);
      }
      if (index < count) {
        transform_column<P::kColumns>(incoming, arguments.sample_step, column, cells);
        passes.for_each_cell(column, [&](int k, Complex<T>& cell) { cell = cells[k]; });
      }
    }
    wait_for_all_tiles<P>();  // also keeps a block alive while the others read its tiles
    if (index >= count) return;

    index += gridDim.x / P::kCluster;
    if (threadIdx.x == P::kThreads - 1 && index < count) {
      other = arguments.list.windows[index];
      if (P::kPrefetches && P::row() < P::kThreads)
        prefetch_first_period(other, arguments.sample_step);
    }
    if (incoming.spectrum != spectrum) passes.load_spectrum(spectrum = incoming.spectrum);
    passes.filter_tile();
  }
}

template <class P, class T = typename P::Element>
__global__ void __launch_bounds__(P::kThreads, P::kBlocks)
    filter_unstaged(const __grid_constant__ FusedArguments<T> arguments) {
#if __CUDA_ARCH__ >= 900
  wait_for_earlier_kernels();
  run_unstaged<P>(arguments);
#else
  __trap();
#endif
}

template <class T, int Outer, int R, int Blocks, int Options>
SizeClass<T> unstaged(double nanoseconds) {
  using P = Passes<T, Outer, R, Blocks, Options>;
  return {filter_unstaged<P>,
          Outer,
          R,
          false,
          sizeof(UnstagedShared<P>),
          nanoseconds,
          BlockLaunch{.threads = P::kThreads, .cluster = P::kCluster, .starts_early = true}};
}

}  // namespace lagwise::cuda
