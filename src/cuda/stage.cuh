// The kernels that run the stages of core/stage.hpp.
#pragma once

#include "core/stage.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda {

inline constexpr int kStageThreads = 256;
inline constexpr int kElementsPerThread = 8;

/// A block has `Width` threads across, and so takes kStageThreads / Width rows.
template <class Stage, int Width>
__global__ void __launch_bounds__(kStageThreads)
    run_elements(const __grid_constant__ Stage stage, unsigned blocks_across) {
  const Index i = Index{blockIdx.x / blocks_across} * (kStageThreads / Width) + threadIdx.x / Width;
  const Index first =
      Index{blockIdx.x % blocks_across} * Width * kElementsPerThread + threadIdx.x % Width;
  if (i >= stage.shape()[0]) return;
  const auto row = stage.row(i);
  const auto run = [&](auto is_inside) {
    decltype(row.load(0)) values[kElementsPerThread] = {};
#pragma unroll
    for (int n = 0; n < kElementsPerThread; ++n) {
      if (is_inside(n)) values[n] = row.load(first + n * Width);
    }
#pragma unroll
    for (int n = 0; n < kElementsPerThread; ++n) {
      if (is_inside(n)) row.store(first + n * Width, values[n]);
    }
  };
  if (blockIdx.x % blocks_across + 1 < blocks_across) return run([](int) { return true; });
  const int room = stage.shape()[1] - first;
  run([room](int n) { return n * Width < room; });
}

template <class Stage>
__global__ void __launch_bounds__(kStageThreads) run_rows(const __grid_constant__ Stage stage) {
  using Part = decltype(stage.part(0, 0, 1));
  Part* const parts = &shared_memory<Part>();
  for (Index row = blockIdx.x; row < stage.row_count(); row += gridDim.x) {
    parts[threadIdx.x] = stage.part(row, threadIdx.x, kStageThreads);
    for (int gap = kStageThreads / 2; gap > 0; gap /= 2) {
      __syncthreads();
      if (threadIdx.x < gap) parts[threadIdx.x].include(parts[threadIdx.x + gap]);
    }
    if (threadIdx.x == 0) stage.finish(row, parts[0]);
    __syncthreads();
  }
}

template <class Stage>
__global__ void __launch_bounds__(kStageThreads / 2)
    run_items(const __grid_constant__ Stage stage) {
  Team(1).for_each_item(stage.items(), [&](Index item) { stage(item); });
}

/// With the card current. A narrow `Width` suits elements whose rows are stored side by side.
template <int Width = kStageThreads, class Stage>
void launch_stage(const Card& card, cudaStream_t stream, const Stage& stage) {
  using detail::divide_up;
  if constexpr (detail::ElementStage<Stage>) {
    const Index across = divide_up(stage.shape()[1], Width * kElementsPerThread);
    const Index blocks = across * divide_up(stage.shape()[0], kStageThreads / Width);
    launch(run_elements<Stage, Width>, {static_cast<int>(blocks), kStageThreads}, stream, stage,
           across);
  } else if constexpr (detail::RowStage<Stage>) {
    Grid grid = grid_for(card, stage.row_count(), kStageThreads, kStageThreads);
    grid.shared_bytes = kStageThreads * sizeof(stage.part(0, 0, 1));
    launch(run_rows<Stage>, grid, stream, stage);
  } else {
    launch(run_items<Stage>, grid_for(card, stage.items(), 1, kStageThreads / 2), stream, stage);
  }
}

}  // namespace lagwise::cuda
