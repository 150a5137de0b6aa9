// The kernel for pairs of windows that fit on chip. Each is read once, and only lags are written.
//
// A turn transforms one window. The spectrum of a window of taps is kept; that of a trace is
// multiplied by it and transformed back, and its last pass shares the next turn's columns.
#pragma once

#include "cuda/correlation/passes.cuh"
#include "cuda/rows/pair_columns.cuh"

namespace lagwise::cuda {

template <class P, class T = typename P::Element>
class PairTurns {
 public:
  static constexpr int kWarps = P::kThreads / kWarp;
  /// Without registers for a second spectrum, it waits in global memory that stays in L2.
  static constexpr bool kKeepsInMemory = !std::is_same_v<typename P::Spectrum, typename P::Held>;

  struct Shared {
    typename P::Shared passes;
    T peaks[kWarps];
  };

  LAGWISE_DEVICE explicit PairTurns(const PairArguments<T>& arguments)
      : arguments_(arguments), list_(arguments.list), passes_(shared().passes, arguments.tables) {}

  /// A block takes consecutive windows, which often share their taps.
  LAGWISE_DEVICE void run() {
    const int end = Index{list_.count} * (blockIdx.x + 1) / gridDim.x;
    const auto wanted_from = [&](int w) {
      while (w < end && list_.windows[w].outputs == 0) ++w;
      return w;
    };
    int w = wanted_from(Index{list_.count} * blockIdx.x / gridDim.x);
    bool is_taps = !list_.taps_are_trace;
    int outgoing = -1, exponent = 0, kept_exponent = 0, outgoing_exponent = 0;
    for (;;) {
      __syncthreads();
      const T peak =
          exchange_columns(outgoing, outgoing_exponent, w < end ? w : -1, is_taps, exponent);
      if (w >= end) return;
      outgoing = -1;
      // Nearly every window is safe as it is. Any other is read again, and scaled.
      const T loudest = peak_of_block(peak);
      if (exponent == 0) {
        exponent = exponent_for(loudest);
        if (exponent != 0) continue;
      }
      if (loudest == 0) exponent = detail::kSilentExponent;

      const int next = is_taps ? w : wanted_from(w + 1);
      const bool next_is_taps =
          !is_taps && next < end && !list_.taps_are_trace && !share_taps(w, next);
      if (next < end) prefetch(next, next_is_taps);
      Complex<T> bins[P::kInner];
      passes_.forward_tile(bins);
      if (is_taps) {
        keep(bins);
        kept_exponent = exponent;
      } else {
        filter(bins);
        outgoing = w;
        outgoing_exponent = exponent + (list_.taps_are_trace ? exponent : kept_exponent);
      }
      w = next;
      is_taps = next_is_taps;
      exponent = 0;
    }
  }

 private:
  static constexpr int kPoints = 2 * P::kOuter, kPairs = P::kInner / 2;
  static constexpr int kColumnsEach = detail::divide_up(P::kColumns, P::kThreads);
  // A thread loads about 128 bytes at once. If it has the registers, the last pass hides the wait.
  static constexpr int kAtOnce = std::clamp<int>(128 / sizeof(T) / kPoints, 1, kColumnsEach);
  static constexpr bool kLoadsEarly = P::kOuter <= (kKeepsInMemory ? 16 : 12);

  static LAGWISE_DEVICE Shared& shared() { return shared_memory<Shared>(); }

  static LAGWISE_DEVICE int exponent_for(T peak) {
    constexpr T kSafe = sizeof(T) == 4 ? 0x1p32 : 0x1p64;
    constexpr int kWidest = std::numeric_limits<T>::max_exponent - 2;
    if (peak == 0 || (peak >= 1 / kSafe && peak <= kSafe)) return 0;
    return max(-kWidest, min(ilogb(peak), kWidest));
  }

  static LAGWISE_DEVICE T largest_in_warp(T peak) {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(T) == 4)
      return __int_as_float(__reduce_max_sync(~0U, __float_as_int(peak)));
#endif
    return Team(kWarp).largest(peak);
  }

  /// It is also the barrier between the columns and the tiles.
  static LAGWISE_DEVICE T peak_of_block(T peak) {
    peak = largest_in_warp(peak);
    if (kWarps > 1 && threadIdx.x % kWarp == 0) shared().peaks[threadIdx.x / kWarp] = peak;
    __syncthreads();
    return kWarps > 1 ? largest_in_warp(shared().peaks[threadIdx.x % kWarps]) : peak;
  }

  LAGWISE_DEVICE bool share_taps(int first, int second) const {
    const Source<T>&a = list_.windows[first].taps, &b = list_.windows[second].taps;
    return a.trace == b.trace && a.offset == b.offset;
  }

  LAGWISE_DEVICE const Source<T>& source_of(int w, bool is_taps) const {
    return is_taps ? list_.windows[w].taps : list_.windows[w].trace;
  }
  LAGWISE_DEVICE Index step_of(bool is_taps) const {
    return is_taps ? list_.taps_step : list_.trace_step;
  }

  LAGWISE_DEVICE void prefetch(int w, bool is_taps) const {
    const Index step = step_of(is_taps);
    if (step != list_.parts && step != -list_.parts) return;
    const Source<T> source = source_of(w, is_taps);
    const int end = min(source.end, source.first_wrap);
#if __CUDA_ARCH__ >= 900
    if (threadIdx.x != P::kThreads - 1 || end <= source.begin) return;
    // Whole units of 16 bytes, and none beyond the source.
    const T* const first = source.address_before_wrap(step > 0 ? source.begin : end - 1, step);
    const auto address = reinterpret_cast<std::uintptr_t>(first);
    const int skipped = -address % 16;
    const int bytes =
        ((end - source.begin) * list_.parts * static_cast<int>(sizeof(T)) - skipped) & -16;
    if (bytes > 0) prefetch_to_l2(first + skipped / sizeof(T), bytes);
#else
    const int line = 128 / sizeof(T) >> (list_.parts - 1);
#pragma unroll 1
    for (int point = source.begin + threadIdx.x * line; point < end; point += P::kThreads * line) {
      asm volatile("prefetch.global.L2 [%0];" ::"l"(source.address_before_wrap(point, step)));
    }
#endif
  }

  /// Either window may be -1 for none. Returns the peak of this thread's incoming points.
  LAGWISE_DEVICE T exchange_columns(int outgoing, int outgoing_exponent, int incoming, bool is_taps,
                                    int exponent) const {
    Gain<T> gain{};
    if (outgoing >= 0) gain = gain_of_window(list_, outgoing, outgoing_exponent, threadIdx.x == 0);
    T peak = 0;
#pragma unroll 1
    for (int first = threadIdx.x; first < P::kColumns; first += kAtOnce * P::kThreads) {
      const auto last_passes = [&] {
        if (outgoing < 0) return;
        const int end = min(first + kAtOnce * P::kThreads, +P::kColumns);
#pragma unroll 1
        for (int column = first; column < end; column += P::kThreads) {
          last_pass(list_.windows[outgoing], gain, column);
        }
      };
      if (!kLoadsEarly) last_passes();
      T points[kAtOnce][kPoints] = {};
      if (incoming >= 0) {
        load_columns<P::kColumns, P::kThreads>(list_, source_of(incoming, is_taps),
                                               step_of(is_taps), first, points);
      }
      if (kLoadsEarly) last_passes();
      if (incoming < 0) continue;

      const bool conjugates = is_taps && list_.conjugate_taps;
      if (exponent != 0 || conjugates) {
        const T scale = detail::power_of_two<T>(-exponent);
#pragma unroll
        for (int n = 0; n < kAtOnce * kPoints; ++n) {
          points[n / kPoints][n % kPoints] *=
              conjugates && n % kPoints >= P::kOuter ? -scale : scale;
        }
      }
#pragma unroll
      for (int c = 0; c < kAtOnce; ++c) {
        const int column = first + c * P::kThreads;
        if (P::kColumns % (kAtOnce * P::kThreads) != 0 && column >= P::kColumns) break;
        peak = peak_of(points[c], peak);
        typename P::Column folded, split;
#pragma unroll
        for (int j = 0; j < P::kOuter; ++j) folded[j] = {points[c][j], points[c][j + P::kOuter]};
        dft<P::kOuter, 1, 1>(folded, split);
        passes_.for_each_cell(column, [&](int k, Complex<T>& cell) { cell = split[k]; });
      }
    }
    return peak;
  }

  LAGWISE_DEVICE void last_pass(const PairWindow<T>& window, Gain<T> gain, int column) const {
    typename P::Column cells;
    passes_.for_each_cell(column, [&](int k, Complex<T>& cell) { cells[k] = cell; });
    store_column(list_, window, gain, column, P::kColumns,
                 RealOutputs<T, P::kOuter>(cells, passes_.last_weights(column)));
  }

  /// Centred twiddles leave this factor on a thread's bins, and the way back expects it once.
  LAGWISE_DEVICE Complex<T> centring() const {
    if (!P::kCentred) return {1, 0};
    const FusedArguments<T>& tables = arguments_.tables;
    // The second factor of a table's first pair is the power R/2.
    return conj(times(tables.twiddles[threadIdx.x].second,
                      tables.forward[threadIdx.x / P::kInner * kPairs].second));
  }

  LAGWISE_DEVICE ComplexPair<T>& kept(int j) {
    if constexpr (kKeepsInMemory) {
      // Blocks with the same taps write the same bits, and one copy of them stays in cache.
      const unsigned copy = list_.shared_taps ? 0 : blockIdx.x;
      return in_global_memory(arguments_.kept)[(copy * kPairs + j) * P::kThreads + threadIdx.x];
    } else {
      return held_[j];
    }
  }

  LAGWISE_DEVICE void keep(const Complex<T> (&bins)[P::kInner]) {
    const Complex<T> factor = centring();
    const auto response = [&](int j) {
      return P::kCentred ? times(conj(bins[j]), factor) : conj(bins[j]);
    };
#pragma unroll
    for (int j = 0; j < kPairs; ++j) kept(j) = {response(j), response(j + kPairs)};
  }

  LAGWISE_DEVICE void filter(Complex<T> (&bins)[P::kInner]) {
    if (list_.taps_are_trace) {
      const Complex<T> factor = centring();
#pragma unroll
      for (Complex<T>& bin : bins) {
        const T power = fma(bin.re, bin.re, bin.im * bin.im);
        bin = {power * factor.re, power * factor.im};
      }
    } else {
#pragma unroll
      for (int j = 0; j < kPairs; ++j) {
        const ComplexPair<T> pair = kept(j);
        bins[j] = times(bins[j], pair.first);
        bins[j + kPairs] = times(bins[j + kPairs], pair.second);
      }
    }
    Complex<T> rows[P::kInner];
    dft<P::kInner, -1>(bins, rows);
    __syncwarp();
    passes_.inverse_tile(rows);
  }

  const PairArguments<T>& arguments_;
  const PairList<T>& list_;
  P passes_;
  ComplexPair<T> held_[kPairs] = {};
};

template <class P, class T = typename P::Element>
__global__ void __launch_bounds__(P::kThreads, P::kBlocks)
    correlate_pairs(const __grid_constant__ PairArguments<T> arguments) {
  PairTurns<P>(arguments).run();
}

template <class T, int Outer, int R, int Blocks, int Options = 0>
PairClass<T> pair_class(double nanoseconds) {
  using P = Passes<T, Outer, R, Blocks, Options>;
  return {{nullptr, Outer, R, false, sizeof(typename PairTurns<P>::Shared), nanoseconds},
          correlate_pairs<P>,
          PairTurns<P>::kKeepsInMemory};
}

}  // namespace lagwise::cuda
