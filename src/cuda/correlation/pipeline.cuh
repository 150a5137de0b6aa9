// The fused kernel for sm_90 and later: persistent blocks that fetch the next window while they
// filter this one.
#pragma once

#include "cuda/correlation/feeder.cuh"
#include "cuda/correlation/passes.cuh"

namespace lagwise::cuda {

template <class P>
struct PipelineShared {
  typename Feeder<P>::Shared feeder;
  typename P::Shared passes;
  Barrier spread;    // the tiles hold the new window, and the stage is free
  Barrier filtered;  // the tiles hold its result
};

/// Takes the outgoing window from the tiles and puts the incoming one there. Each barrier is split
/// into arriving and waiting, and the gaps hold the first pass of the one and the last of the
/// other.
template <class P, class T>
LAGWISE_DEVICE void exchange_columns(const P& passes, unsigned turn, int warp_start,
                                     const T* points, const Window<T>& outgoing_window) {
  constexpr int kStep = P::kColumnThreads;
  auto& shared = shared_memory<PipelineShared<P>>();
  if (P::kThreads > kStep && warp_start >= kStep) return;
  if (kStep > P::kColumns && warp_start >= P::kColumns) return shared.spread.arrive();
  // One column at a time, or registers run out.
#pragma unroll 1
  for (int done = 0;; done += kStep) {
    const unsigned column = done + threadIdx.x;
    const bool last = kStep >= P::kColumns || done + warp_start + kStep >= P::kColumns;
    typename P::Column incoming, outgoing;
    P::first_pass(points, column, incoming);
    if (done == 0) shared.filtered.wait(turn);
    passes.for_each_cell(column, [&](int k, Complex<T>& cell) {
      outgoing[k] = cell;
      cell = incoming[k];
    });
    if (last) shared.spread.arrive();
    passes.last_pass(outgoing, column, outgoing_window);
    if (last) return;
  }
}

/// The first turn has no outgoing window and the last no incoming one. Nothing of either is stored.
template <class P, class T>
LAGWISE_DEVICE void run_pipeline(const FusedArguments<T>& arguments) {
  __builtin_assume(threadIdx.x < P::kThreads);
  if (static_cast<int>(blockIdx.x) >= arguments.list.header->count) return;
  auto& shared = shared_memory<PipelineShared<P>>();
  Feeder<P> feeder(shared.feeder, arguments);
  P passes(shared.passes, arguments);
  if (threadIdx.x == 0) {
    shared.spread.init(P::kColumnThreads);
    shared.filtered.init(P::kThreads);
  }
  __syncthreads();
  // The shuffle and the votes show the assembler that no branch splits a warp.
  const int warp_start = __shfl_sync(~0U, threadIdx.x / kWarp * kWarp, 0);
  const bool has_tile = P::kThreads == P::kRows || warp_start < P::kRows;
  if (warp_start < P::kColumnThreads) shared.spread.arrive();

  // What steers a turn is read all at once, as shared memory is slow to answer.
  int skew = feeder.window(0).skew;
  bool changes_spectrum = true, ends = false;
  for (unsigned turn = 0;; ++turn) {
    feeder.start_loading(turn, skew, warp_start, shared.spread);
    if (turn > 0 && has_tile) passes.filter_tile();
    shared.filtered.arrive();
    feeder.claim_after(turn);
    if (changes_spectrum && has_tile) passes.load_spectrum(feeder.window(turn).spectrum);

    const T* const points = feeder.points(turn, skew);
    exchange_columns(passes, turn, warp_start, points, feeder.window(turn - 1));

    const Window<T>& next = feeder.window(turn + 1);
    const bool next_differs = next.spectrum != feeder.window(turn).spectrum;
    const bool next_ends = next.scale == 0;
    skew = next.skew;
    // If this comes before those reads, the assembler no longer sees that warps stay together.
    if (ends) return;
    changes_spectrum = __any_sync(~0U, next_differs);
    ends = __any_sync(~0U, next_ends);
  }
}

template <class P, class T = typename P::Element>
__global__ void __launch_bounds__(P::kThreads, P::kBlocks)
    filter_in_pipeline(const __grid_constant__ FusedArguments<T> arguments) {
#if __CUDA_ARCH__ >= 900
  wait_for_earlier_kernels();
  run_pipeline<P>(arguments);
#else
  __trap();
#endif
}

template <class T, int Outer, int R, int Blocks, int Options = kCentredTwiddles>
SizeClass<T> pipelined(double nanoseconds) {
  using P = Passes<T, Outer, R, Blocks, Options>;
  return {filter_in_pipeline<P>,
          Outer,
          R,
          P::kCyclic,
          sizeof(PipelineShared<P>),
          nanoseconds,
          BlockLaunch{.threads = P::kThreads, .starts_early = true}};
}

}  // namespace lagwise::cuda
