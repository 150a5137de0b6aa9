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
  };

  /// A block-wide barrier must follow.
  LAGWISE_DEVICE Feeder(Shared& shared, const FusedArguments<T>& arguments)
      : shared_(shared), arguments_(arguments), count_(arguments.list.header->count) {
    if (threadIdx.x != kLeader) return;
    shared.loaded.init(1);
    for (int turn = 0; turn < kAhead; ++turn) {
      const int index = blockIdx.x + turn * gridDim.x;
      shared.ring[turn] = index < count_ ? arguments.list.windows[index] : Window<T>{};
    }
    // As if an earlier window had filled the whole stage.
    shared.ring[kRing - 1].source.begin = 0;
    shared.ring[kRing - 1].source.end = P::kLength;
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
    if (static_cast<int>(threadIdx.x) < kLeader) return;

    if (!gathered) set_edges_and_padding(next, window(turn - 1).source);
    __syncwarp();
    if (threadIdx.x != kLeader) return;
    const BulkRange bulk = bulk_range(next);
    if (!gathered && bulk.begin < bulk.end) {
      shared_.loaded.copy_bulk(stage() + next.skew + bulk.begin,
                               next.source.address_before_wrap(bulk.begin, 1),
                               (bulk.end - bulk.begin) * sizeof(T));
    }
    fetch_description(turn);
    shared_.loaded.arrive();
    if constexpr (P::kBlocks == 1) prefetch(window(turn + 1));
  }

 private:
  static constexpr int kLeader = P::kThreads - kWarp;  // the last warp has the fewest columns
  static constexpr int kAhead = 2;
  /// Short windows are claimed several at a time, or the counter could not keep up.
  static constexpr int kRun = std::max(1, 2048 / P::kLength);

  LAGWISE_DEVICE T* stage() const { return shared_.stage + kMargin; }

  /// Multiprocessors differ in their share of the bandwidth, so blocks claim windows as they go.
  LAGWISE_DEVICE void claim() { claimed_ = atomicInc(&arguments_.list.header->claimed, ~0U); }

  LAGWISE_DEVICE void fetch_description(unsigned turn) {
    const int index = kAhead * gridDim.x + claimed_ * kRun + turn % kRun;
    Window<T>& slot = shared_.ring[(turn + kAhead) % kRing];
    if (index < count_) {
      shared_.loaded.copy_bulk(&slot, arguments_.list.windows + index, sizeof(slot));
    } else {
      slot = {};
    }
    if (turn % kRun == kRun - 1) claim();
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
    const int lane = threadIdx.x - kLeader;
    const BulkRange bulk = bulk_range(next);
    if (lane < 2 * kEdge) {
      const int point = (lane < kEdge ? bulk.begin : bulk.end) + lane - kEdge;
      T* const to = stage() + next.skew + point;
      if (next.source.holds(point)) {
        copy_element(to, next.source.address_before_wrap(point, 1));
        shared_.loaded.include_element_copies();
      } else {
        *to = 0;
      }
    }
    const auto clear = [&](int begin, int end) {
#pragma unroll 1
      for (int i = begin + lane * kUnit; i < end; i += kWarp * kUnit) {
        *reinterpret_cast<Unit*>(stage() + i) = {};
      }
    };
    clear(last.begin & -kUnit, next.skew + bulk.begin - kEdge);
    clear(next.skew + bulk.end + kEdge, last.end + kUnit - 1);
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
  int count_;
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

  // A block that has its multiprocessor to itself does better with an ordinary barrier.
  constexpr bool kAlone = P::kBlocks == 1;
  for (unsigned turn = 0;; ++turn) {
    // The first turn has no outgoing window and the last no incoming one. Neither is stored.
    typename P::Columns incoming, outgoing;
    const T* points = feeder.points(turn);
    const bool finished = feeder.window(turn).scale == 0;
    if (!finished) passes.use_spectrum(feeder.window(turn).spectrum);
    P::first_pass(points, incoming);

    if (turn > 0) shared.filtered.wait(turn - 1);
    P::clear_idle_column(outgoing);
    passes.for_my_cells([&](int c, int k, Complex<T>& cell) {
      outgoing[c][k] = cell;
      cell = incoming[c][k];
    });
    if constexpr (!kAlone) shared.spread.arrive();
    if (turn > 0) passes.last_pass(outgoing, feeder.window(turn - 1));
    if (finished) return;

    if constexpr (kAlone) {
      __syncthreads();
    } else {
      shared.spread.wait(turn);
    }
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

template <class T, int Outer, int R, int Blocks, bool Cyclic = false>
SizeClass<T> pipelined(double nanoseconds) {
  using P = Passes<T, Outer, R, Blocks, Cyclic>;
  return {filter_in_pipeline<P>, Outer, R, Cyclic, sizeof(PipelineShared<P>), nanoseconds};
}

inline constexpr bool kPipelinesAreCompiled = std::max({__CUDA_ARCH_LIST__}) >= 900;

}  // namespace lagwise::cuda
