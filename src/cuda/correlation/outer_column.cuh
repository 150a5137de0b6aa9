// The butterfly of a pass that splits long windows through global memory, and of its inverse.
#pragma once

#include "cuda/butterflies.cuh"
#include "cuda/correlation/gather.cuh"
#include "cuda/correlation/outer_twiddles.hpp"

namespace lagwise::cuda {

/// The outermost pass runs twice. The first attempt measures each window, and the second scales
/// those that proved out of range. Inner passes have no `loudness`, and do neither.
struct Attempt {
  int* loudness = nullptr;  // of each window, and at first kSilent
  bool is_second = false;

  /// Every thread of the block calls it.
  LAGWISE_DEVICE bool has_nothing_to_do(int windows) const {
    if (!is_second) return false;
    bool found = false;
    for (int w = threadIdx.x; w < windows; w += blockDim.x) found |= needs_rescaling(loudness[w]);
    return __syncthreads_or(found) == 0;
  }

  LAGWISE_DEVICE bool skips(int w) const { return is_second && !needs_rescaling(loudness[w]); }

  /// The power of two that the results of window w lack, after both attempts.
  LAGWISE_DEVICE int undoing_bits(int w) const {
    if (loudness == nullptr || !needs_rescaling(loudness[w])) return 0;
    return loudness[w] == kLoud ? kRescaleBits : -kRescaleBits;
  }

  /// Returns the peak of the points, for `record`.
  template <class T, int N>
  LAGWISE_DEVICE T bring_into_range(int w, T (&points)[N]) const {
    if (is_second) {
      const T scale = std::ldexp(T{1}, -undoing_bits(w));
      for (T& point : points) point *= scale;
    }
    return peak_of(points);
  }

  /// Every lane of the warp calls it.
  template <class T>
  LAGWISE_DEVICE void record(int w, T peak) const {
    if (loudness == nullptr || is_second) return;
    const int found = loudness_of(Team(kWarp).largest(peak));
    // All warps ask about the same few words, so they ask L1. A stale answer is only too low.
    if (threadIdx.x % kWarp == 0 && found > __ldca(loudness + w)) atomicMax(loudness + w, found);
  }
};

/// One thread's part in a butterfly of radix P = R x Warps. Its points are those from
/// `first_point()` on, `spacing()` apart. The remainders of all windows lie one after another in
/// scratch memory, each with its real parts first.
///
/// A radix that is too wide for a thread's registers takes two steps of radix R, with point
/// j = j1 R + j2 and remainder k = k1 + R k2. The same lane of a block's R warps then holds the
/// column, and each warp has one j2 and then one k1.
template <class T, int P>
struct OuterColumn {
  static constexpr int kWarps = warps_of_radix(P), R = P / kWarps;
  using Points = Complex<T>[R];

  int columns;
  unsigned window;
  int index;
  int warp;

  /// Calls work(column) for each column of each window.
  template <class Work>
  static LAGWISE_DEVICE void for_each(unsigned windows, int columns, Work work) {
    const unsigned groups = columns / kWarp;
    Team(kWarps * kWarp).for_each_item(windows * groups, [&](unsigned item) {
      work(OuterColumn{columns, item / groups,
                       static_cast<int>(item % groups * kWarp + threadIdx.x % kWarp),
                       static_cast<int>(threadIdx.x / kWarp % kWarps)});
    });
  }

  LAGWISE_DEVICE int first_point() const { return warp * columns + index; }
  LAGWISE_DEVICE int spacing() const { return kWarps * columns; }
  /// The i-th of those that this thread holds.
  LAGWISE_DEVICE int remainder(int i) const { return warp + kWarps * i; }
  LAGWISE_DEVICE T* start_of(int k, T* scratch) const {
    return scratch + (Index{P} * window + k) * (2 * columns);
  }

  LAGWISE_DEVICE void split(const Points& points, const OuterTwiddles<T>& twiddles,
                            T* scratch) const {
    Points remainders;
    if constexpr (kWarps == 1) {
      dft<R, 1, 1>(points, remainders);
    } else {
      Points halfway;
      dft<R, 1, 1>(points, halfway);
      exchange(halfway);
      dft<R, 1>(halfway, remainders,
                twiddle_weights([&](int j2) { return twiddles.between_steps[warp * R + j2]; }));
    }
#pragma unroll
    for (int i = 0; i < R; ++i)
      remainders[i] = times(remainders[i], twiddles.template at<P>(index, remainder(i)));
#pragma unroll
    for (int i = 0; i < R; ++i) {
      T* const point = start_of(remainder(i), scratch) + index;
      point[0] = remainders[i].re;
      point[columns] = remainders[i].im;
    }
  }

  LAGWISE_DEVICE void load(T* scratch, Points& remainders) const {
#pragma unroll
    for (int i = 0; i < R; ++i) {
      const T* const point = start_of(remainder(i), scratch) + index;
      remainders[i] = {point[0], point[columns]};
    }
  }

  LAGWISE_DEVICE RealOutputs<T, R> merge(const Points& remainders,
                                         const OuterTwiddles<T>& twiddles) const {
    const auto untwist =
        any_weights([&](int i) { return conj(twiddles.template at<P>(index, remainder(i))); });
    if constexpr (kWarps == 1) {
      return {remainders, untwist};
    } else {
      Points halfway;
      dft<R, -1>(remainders, halfway, untwist);
      exchange(halfway);
      return {halfway,
              any_weights([&](int k1) { return conj(twiddles.between_steps[k1 * R + warp]); })};
    }
  }

  /// Point i of warp w becomes point w of warp i.
  LAGWISE_DEVICE void exchange(Points& points) const {
    __shared__ Complex<T> cells[R][R][kWarp];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < R; ++i) cells[i][warp][index % kWarp] = points[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < R; ++i) points[i] = cells[warp][i][index % kWarp];
  }
};

}  // namespace lagwise::cuda
