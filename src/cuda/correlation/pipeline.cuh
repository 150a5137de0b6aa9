// The fused kernel for sm_90 and later: persistent blocks that fetch the next window while they
// filter this one.
#pragma once

#include <algorithm>

#include "cuda/async_copy.cuh"
#include "cuda/correlation/passes.cuh"

namespace lagwise::cuda {

/// Keeps a block supplied with windows. The stage always holds a whole window, padding included,
/// so the first pass checks no bounds and every way of loading feeds the same arithmetic.
template <class P, class T = typename P::Element>
class Feeder {
 public:
  static constexpr int kRing = 8;
  static constexpr int kMargin = 128 / sizeof(T);
  /// The points on either side of a bulk copy that are set one by one.
  static constexpr int kEdge = 8;

  struct Shared {
    alignas(128) T stage[kMargin + P::kLength + kMargin];
    Window<T> ring[kRing];
    Barrier loaded;
    int count;
  };

  /// A block-wide barrier must follow.
  LAGWISE_DEVICE Feeder(Shared& shared, const FusedArguments<T>& arguments)
      : shared_(shared), arguments_(arguments) {
    if (threadIdx.x != kClerk) return;
    shared.loaded.init(kArrivals);
    shared.count = arguments.list.header->count;
    for (int turn = 0; turn < kAhead; ++turn) {
      const int index = blockIdx.x + turn * gridDim.x;
      shared.ring[turn] = index < shared.count ? arguments.list.windows[index] : Window<T>{};
    }
    Window<T>& before_the_first = shared.ring[kRing - 1];
    before_the_first.spectrum = -1;
    before_the_first.source.begin = 0;
    before_the_first.source.end = P::kLength;
    claim();
  }

  LAGWISE_DEVICE const Window<T>& window(unsigned turn) const { return shared_.ring[turn % kRing]; }

  /// Waits for this turn's window, and returns its point 0.
  LAGWISE_DEVICE const T* points(unsigned turn) const {
    shared_.loaded.wait(turn);
    return stage() + std::max(window(turn).skew, 0);
  }

  /// Called by all threads, once none of them reads the stage any more.
  LAGWISE_DEVICE void start_loading(unsigned turn) {
    const Window<T>& next = window(turn);
    const bool gathered = next.skew == kGathered;
    if (gathered) gather_points(next);
    if (static_cast<int>(threadIdx.x) < kClerk) return;
    if (threadIdx.x == kCopier) {
      if (!gathered) copy_bulk(next);
      shared_.loaded.arrive();
    }
    if (threadIdx.x / kWarp == kTrimmer / kWarp) {
      if (!gathered) set_edges_and_padding(next, window(turn - 1).source);
      shared_.loaded.arrive();  // each lane, to publish its own stores
    }
    if (threadIdx.x == kClerk) {
      fetch_description(turn);
      shared_.loaded.arrive();
      if constexpr (P::kPrefetches) prefetch(window(turn + 1));
    }
  }

 private:
  // The whole block waits for its slowest warp, so the three duties go to different ones. The last
  // warps have the fewest columns.
  static constexpr int kCopier = P::kThreads - kWarp;
  static constexpr int kTrimmer = std::max(kCopier - kWarp, 0);
  static constexpr int kClerk = std::max(kTrimmer - kWarp, 0);
  static constexpr int kArrivals = 1 + kWarp + 1;

  /// How many turns before its points a window's description is fetched.
  static constexpr int kAhead = 2;
  /// Short windows are claimed several at a time, or the counter could not keep up.
  static constexpr int kRun = std::max(1, 2048 / P::kLength);

  LAGWISE_DEVICE T* stage() const { return shared_.stage + kMargin; }

  /// Blocks run at different speeds, so they claim their windows as they go.
  LAGWISE_DEVICE void claim() { claimed_ = atomicInc(&arguments_.list.header->claimed, ~0U); }

  LAGWISE_DEVICE void fetch_description(unsigned turn) {
    const int index = kAhead * gridDim.x + claimed_ * kRun + turn % kRun;
    Window<T>& slot = shared_.ring[(turn + kAhead) % kRing];
    if (index < shared_.count) {
      shared_.loaded.copy_bulk(&slot, arguments_.list.windows + index, sizeof(slot));
    } else {
      slot = {};
    }
    if (turn % kRun == kRun - 1) claim();
  }

  LAGWISE_DEVICE void copy_bulk(const Window<T>& next) const {
    const BulkRange bulk = bulk_range(next);
    if (bulk.begin == bulk.end) return;
    shared_.loaded.copy_bulk(stage() + next.skew + bulk.begin,
                             next.source.address_before_wrap(bulk.begin, 1),
                             (bulk.end - bulk.begin) * sizeof(T));
  }

  static LAGWISE_DEVICE void prefetch(const Window<T>& later) {
    const BulkRange bulk = bulk_range(later);
    if (later.skew == kGathered || bulk.begin == bulk.end) return;
    prefetch_to_l2(later.source.address_before_wrap(bulk.begin, 1),
                   (bulk.end - bulk.begin) * sizeof(T));
  }

  /// One warp's work. Padding that the last window left as zeros is not written again.
  LAGWISE_DEVICE void set_edges_and_padding(const Window<T>& next, const Source<T>& last) const {
    struct alignas(16) Unit {
      T elements[kPerBulkUnit<T>];
    };
    constexpr int kUnit = kPerBulkUnit<T>;
    const int lane = threadIdx.x - kTrimmer;
    const int skew = next.skew;
    const Source<T> source = next.source;
    const BulkRange bulk = bulk_range(next);
    const BulkRange used{last.begin & -kUnit, last.end + kUnit - 1};
    const int point = (lane < kEdge ? bulk.begin : bulk.end) + lane - kEdge;
    if (source.holds(point)) {
      copy_element(stage() + skew + point, source.address_before_wrap(point, 1));
      shared_.loaded.include_element_copies();
    } else if (lane < 2 * kEdge) {
      stage()[skew + point] = 0;
    }
    const auto clear = [&](int begin, int end) {
#pragma unroll 1
      for (int i = begin + lane * kUnit; i < end; i += kWarp * kUnit) {
        *reinterpret_cast<Unit*>(stage() + i) = {};
      }
    };
    clear(used.begin, skew + bulk.begin - kEdge);
    clear(skew + bulk.end + kEdge, used.end);
  }

  template <class F>
  static LAGWISE_DEVICE void share_points(int begin, int end, F visit) {
#pragma unroll 1
    for (int point = begin + threadIdx.x; point < end; point += P::kThreads) visit(point);
  }

  LAGWISE_DEVICE void gather_points(const Window<T>& next) const {
    const Source<T>& source = next.source;
    const Index step = arguments_.sample_step;
    const auto clear = [&](int point) { stage()[point] = 0; };
    share_points(0, source.begin, clear);
    share_points(source.end, P::kLength + kPerBulkUnit<T>, clear);  // as far as any skew reaches
    const T* origin = source.address_before_wrap(0, step);
    for (int begin = source.begin, end = source.first_wrap; begin < source.end;
         begin = end, end += source.period) {
      share_points(begin, std::min(end, source.end),
                   [&](int point) { copy_element(stage() + point, origin + point * step); });
      origin = source.trace - end * step;
    }
    if (next.scale == 1) {
      shared_.loaded.include_element_copies();
    } else {
      wait_for_element_copies();
      __syncthreads();
      share_points(source.begin, source.end, [&](int point) { stage()[point] *= next.scale; });
    }
    __syncthreads();
  }

  Shared& shared_;
  const FusedArguments<T>& arguments_;
  unsigned claimed_ = 0;
};

template <class P>
struct PipelineShared {
  typename Feeder<P>::Shared feeder;
  typename P::Shared passes;
  Barrier spread;    // the tiles hold the new window, and the stage is free
  Barrier filtered;  // the tiles hold its result
};

/// Each barrier is split into arriving and waiting, and the gaps hold the first pass of the
/// incoming window and the last pass of the outgoing one.
template <class P, class T>
LAGWISE_DEVICE void run_pipeline(const FusedArguments<T>& arguments) {
  if (static_cast<int>(blockIdx.x) >= arguments.list.header->count) return;
  auto& shared = shared_memory<PipelineShared<P>>();
  Feeder<P> feeder(shared.feeder, arguments);
  P passes(shared.passes, arguments);
  if (threadIdx.x == 0) {
    shared.spread.init(P::kThreads);
    shared.filtered.init(P::kThreads);
  }
  __syncthreads();
  feeder.start_loading(0);

  for (unsigned turn = 0;; ++turn) {
    const T* points = feeder.points(turn);
    const int spectrum = feeder.window(turn).spectrum;
    if (spectrum != feeder.window(turn - 1).spectrum) passes.load_spectrum(spectrum);

    if (P::kThreads > P::kColumns && threadIdx.x >= P::kColumns) shared.spread.arrive();
    // One column at a time, or registers run out. The first turn has no outgoing window and the
    // last no incoming one, and nothing of either is stored.
#pragma unroll 1
    for (unsigned column = threadIdx.x; column < P::kColumns; column += P::kThreads) {
      typename P::Column incoming, outgoing;
      P::first_pass(points, column, incoming);
      if (column < P::kThreads && turn > 0) shared.filtered.wait(turn - 1);
      passes.for_each_cell(column, [&](int k, Complex<T>& cell) {
        outgoing[k] = cell;
        cell = incoming[k];
      });
      if (column + P::kThreads >= P::kColumns) shared.spread.arrive();
      if (turn > 0) passes.last_pass(outgoing, column, feeder.window(turn - 1));
    }
    if (feeder.window(turn).scale == 0) return;

    shared.spread.wait(turn);
    feeder.start_loading(turn + 1);
    passes.filter_tile();
    shared.filtered.arrive();
  }
}

template <class P, class T = typename P::Element>
__global__ void __launch_bounds__(P::kThreads, P::kBlocks)
    filter_in_pipeline(const __grid_constant__ FusedArguments<T> arguments) {
#if __CUDA_ARCH__ >= 900
  run_pipeline<P>(arguments);
#endif
}

template <class T, int Outer, int R, int Blocks, int Options = 0>
SizeClass<T> pipelined(double nanoseconds) {
  using P = Passes<T, Outer, R, Blocks, Options>;
  return {filter_in_pipeline<P>, Outer, R, P::kCyclic, sizeof(PipelineShared<P>), nanoseconds};
}

inline constexpr bool kPipelinesAreCompiled = std::max({__CUDA_ARCH_LIST__}) >= 900;

}  // namespace lagwise::cuda
