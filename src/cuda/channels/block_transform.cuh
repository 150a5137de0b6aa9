// The two halves of the fused kernel's right-angle transform, for a block that keeps what lies
// between them.
#pragma once

#include "cuda/correlation/passes.cuh"

namespace lagwise::cuda {

/// Every thread of the block makes every call.
template <class P>
class BlockTransform {
 public:
  using T = typename P::Element;
  static constexpr int kBins = P::kInner;
  static constexpr int kColumnsPerThread = detail::divide_up(P::kColumns, P::kThreads);
  /// The pairs in a stored spectrum.
  static constexpr Index kPairs = P::kThreads * kBins / 2;
  static_assert(!P::kCyclic);

  /// A thread's bins.
  using Spectrum = Complex<T>[kBins];
  /// Element j of a thread's c-th column is point column(c) + j x P::kColumns of the window.
  using Column = T[2 * P::kOuter];

  static LAGWISE_DEVICE int column(int c) { return threadIdx.x + c * P::kThreads; }
  static LAGWISE_DEVICE bool has_column(int c) {
    return P::kColumns % P::kThreads == 0 || column(c) < P::kColumns;
  }

  LAGWISE_DEVICE BlockTransform(typename P::Shared& shared, const FusedArguments<T>& tables)
      : passes_(shared, tables) {}

  /// point(c, j) gives the window.
  template <class Point>
  LAGWISE_DEVICE void forward(Point point, Spectrum& spectrum) const {
    __syncthreads();
#pragma unroll
    for (int c = 0; c < kColumnsPerThread; ++c) {
      if (!has_column(c)) break;
      typename P::Column folded, split;
#pragma unroll
      for (int j = 0; j < P::kOuter; ++j) folded[j] = {point(c, j), point(c, j + P::kOuter)};
      dft<P::kOuter, 1, 1>(folded, split);
      passes_.for_each_cell(column(c), [&](int k, Complex<T>& cell) { cell = split[k]; });
    }
    __syncthreads();
    passes_.forward_tile(spectrum);
  }

  /// Calls take(column, its `RealOutputs`) on each of this thread's columns.
  template <class Take>
  LAGWISE_DEVICE void inverse(const Spectrum& spectrum, Take take) const {
    Spectrum rows;
    dft<kBins, -1>(spectrum, rows);
    __syncthreads();
    passes_.inverse_tile(rows);
    __syncthreads();
#pragma unroll 1
    for (int c = 0; c < kColumnsPerThread && has_column(c); ++c) {
      typename P::Column cells;
      passes_.for_each_cell(column(c), [&](int k, Complex<T>& cell) { cells[k] = cell; });
      take(column(c), RealOutputs<T, P::kOuter>(cells, passes_.last_weights(column(c))));
    }
  }

  /// In the layout of a plan's spectra, so each thread reads back what it wrote.
  static LAGWISE_DEVICE void store(const Spectrum& spectrum, ComplexPair<T>* to) {
#pragma unroll
    for (int j = 0; j < kBins / 2; ++j) {
      to[j * P::kThreads + threadIdx.x] = {spectrum[j], spectrum[j + kBins / 2]};
    }
  }

  /// Calls visit(j, bin j) on this thread's bins of a stored spectrum.
  template <class Visit>
  static LAGWISE_DEVICE void for_each_bin(const ComplexPair<T>* from, Visit visit) {
#pragma unroll
    for (int j = 0; j < kBins / 2; ++j) {
      const ComplexPair<T> pair = from[j * P::kThreads + threadIdx.x];
      visit(j, pair.first);
      visit(j + kBins / 2, pair.second);
    }
  }

  /// The same on two.
  template <class Visit>
  static LAGWISE_DEVICE void for_each_bin(const ComplexPair<T>* first, const ComplexPair<T>* second,
                                          Visit visit) {
#pragma unroll
    for (int j = 0; j < kBins / 2; ++j) {
      const ComplexPair<T> a = first[j * P::kThreads + threadIdx.x];
      const ComplexPair<T> b = second[j * P::kThreads + threadIdx.x];
      visit(j, a.first, b.first);
      visit(j + kBins / 2, a.second, b.second);
    }
  }

 private:
  P passes_;
};

}  // namespace lagwise::cuda
