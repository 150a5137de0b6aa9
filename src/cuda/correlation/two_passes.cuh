// The fused kernel for short windows on sm_90 and later. A block is one warp, and waits for no
// other.
//
// A window is Outer x 32 complex points. Each lane transforms one of its columns, and then each of
// its rows is transformed, multiplied and transformed back by one lane. A warp takes as many
// windows at a time as give its lanes a row each. The next windows wait in L2, and the tables in
// L1.
#pragma once

#include "cuda/correlation/columns.cuh"
#include "cuda/correlation/factors.cuh"
#include "cuda/correlation/size_class.hpp"

namespace lagwise::cuda {

template <class T, int Outer, int Windows, int Blocks>
class TwoPasses {
 public:
  using Element = T;
  static constexpr int kBlocks = Blocks;

  struct Shared {
    // The padding keeps both columns and rows free of bank conflicts.
    alignas(16) Complex<T> rows[Windows * Outer][kWarp + 16 / sizeof(Complex<T>)];
    Window<T> groups[2][Windows];
  };

  LAGWISE_DEVICE explicit TwoPasses(const FusedArguments<T>& arguments)
      : arguments_(arguments), count_(arguments.list.header->count) {}

  LAGWISE_DEVICE void run() {
    int first = blockIdx.x * Windows;
    if (first >= count_) return;
    twiddles_.load(arguments_.twiddles + threadIdx.x);
    describe(first, shared().groups[0]);
    int following = first_of(claim());
    wait_for_descriptions();
    for (unsigned turn = 0; first < count_; ++turn) {
      const Window<T>* const windows = shared().groups[turn % 2];
      Window<T>* const next = shared().groups[(turn + 1) % 2];
      const int size = std::min(+Windows, count_ - first);
      first = following;
      const unsigned claimed = claim();
      describe(first, next);

#pragma unroll 1
      for (int w = 0; w < size; ++w) first_pass(windows[w], w * Outer);
      following = first_of(claimed);
      wait_for_descriptions();
      if (threadIdx.x < Windows && first + threadIdx.x < count_)
        prefetch_first_period(next[threadIdx.x], arguments_.sample_step);
#pragma unroll 1
      for (int row = threadIdx.x; row < size * Outer; row += kWarp) {
        filter_row(row, windows[row / Outer].spectrum);
      }
      __syncwarp();
#pragma unroll 1
      for (int w = 0; w < size; ++w) last_pass(windows[w], w * Outer);
      __syncwarp();
    }
  }

 private:
  static constexpr int kRowPairs = kWarp / 2;

  static LAGWISE_DEVICE Shared& shared() { return shared_memory<Shared>(); }

  /// Claims a group of windows. Lane 0 gets the answer, which `first_of` waits for.
  LAGWISE_DEVICE unsigned claim() const {
    return threadIdx.x == 0 ? atomicInc(&arguments_.list.header->claimed, ~0U) : 0;
  }

  static LAGWISE_DEVICE int first_of(unsigned claimed) {
    return (gridDim.x + __shfl_sync(~0U, claimed, 0)) * Windows;
  }

  /// Starts to copy the descriptions of the windows from `first` on.
  LAGWISE_DEVICE void describe(int first, Window<T>* group) const {
    constexpr int kUnits = sizeof(Window<T>) / sizeof(int4);
    static_assert(Windows * kUnits <= kWarp);
    if (threadIdx.x >= Windows * kUnits || first + threadIdx.x / kUnits >= count_) return;
    copy_element(reinterpret_cast<int4*>(group) + threadIdx.x,
                 reinterpret_cast<const int4*>(arguments_.list.windows + first) + threadIdx.x);
  }

  static LAGWISE_DEVICE void wait_for_descriptions() {
    wait_for_element_copies();
    __syncwarp();
  }

  LAGWISE_DEVICE void first_pass(const Window<T>& window, int first_row) const {
    Complex<T> column[Outer];
    transform_column<kWarp>(window, arguments_.sample_step, threadIdx.x, column);
#pragma unroll
    for (int k = 0; k < Outer; ++k) {
      shared().rows[first_row + k][threadIdx.x] = times(column[k], twiddles_(k));
    }
  }

  LAGWISE_DEVICE void filter_row(int row, int spectrum) {
    StreamedFactors<T, kWarp, Outer> factors;
    factors.load(arguments_.spectra + Index{spectrum} * kRowPairs * Outer + row % Outer);
    auto* const pairs = reinterpret_cast<ComplexPair<T>*>(shared().rows[row]);
    Complex<T> points[kWarp], bins[kWarp];
    load_pairs(pairs, points);
    dft<kWarp, 1>(points, bins);
    dft<kWarp, -1>(bins, points, any_weights([&](int k) { return factors(k); }));
    store_pairs(points, pairs);
  }

  LAGWISE_DEVICE void last_pass(const Window<T>& window, int first_row) const {
    Complex<T> column[Outer];
#pragma unroll
    for (int k = 0; k < Outer; ++k) column[k] = shared().rows[first_row + k][threadIdx.x];
    finish_column<kWarp, 2>(column, any_weights([&](int k) { return conj(twiddles_(k)); }),
                            threadIdx.x, window, arguments_.suspects);
  }

  const FusedArguments<T>& arguments_;
  const int count_;
  StreamedFactors<T, Outer, kWarp> twiddles_;
};

template <class P, class T = typename P::Element>
__global__ void __launch_bounds__(kWarp, P::kBlocks)
    filter_in_two_passes(const __grid_constant__ FusedArguments<T> arguments) {
#if __CUDA_ARCH__ >= 900
  wait_for_earlier_kernels();
  P(arguments).run();
#else
  __trap();
#endif
}

template <class T, int Outer, int Windows, int Blocks>
SizeClass<T> two_passes(double nanoseconds) {
  using P = TwoPasses<T, Outer, Windows, Blocks>;
  return {filter_in_two_passes<P>,
          Outer,
          kWarp,
          false,
          sizeof(typename P::Shared),
          nanoseconds,
          BlockLaunch{.threads = kWarp, .starts_early = true},
          1};
}

}  // namespace lagwise::cuda
