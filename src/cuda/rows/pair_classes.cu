// One block transforms a window of taps and keeps its spectrum in registers, transforms the trace's
// window, and transforms their product back. Each is read once, and only the lags are written.
#include "cuda/channels/block_transform.cuh"
#include "cuda/rows/pair_columns.cuh"

namespace lagwise::cuda {
namespace {

template <int Columns, class T, int N>
LAGWISE_DEVICE void load_column(const PairList<T>& list, const Source<T>& source, Index step,
                                int column, T (&points)[N]) {
  const T* const origin = source.address_before_wrap(0, step);
  if (step == 1 && !source.wraps()) {
    load_between<Columns>(origin, source.begin, source.end, column, points);
  } else if (step == 2 && list.aligned && !source.wraps()) {
    Complex<T> samples[N / 2] = {};
    load_between<Columns>(reinterpret_cast<const Complex<T>*>(origin), source.begin, source.end,
                          column, samples);
#pragma unroll
    for (int j = 0; j < N / 2; ++j) {
      points[j] = samples[j].re;
      points[j + N / 2] = samples[j].im;
    }
  } else {
    gather_column(source, step, list.parts, column, Columns, points);
  }
}

template <int Threads, class T>
LAGWISE_DEVICE void prefetch_window(const Source<T>& source, Index step, int parts) {
  if (step != parts && step != -parts) return;
  const int line = 128 / sizeof(T) >> (parts - 1);
  const int end = min(source.end, source.first_wrap);
#pragma unroll 1
  for (int point = source.begin + threadIdx.x * line; point < end; point += Threads * line) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(source.address_before_wrap(point, step)));
  }
}

/// A barrier must come before the next call.
template <int Threads, class T>
LAGWISE_DEVICE T peak_of_block(T peak) {
  constexpr int kWarps = Threads / kWarp;
  const Team warp(kWarp);
  peak = warp.largest(peak);
  if constexpr (kWarps > 1) {
    __shared__ T peaks[kWarps];
    if (warp.lane() == 0) peaks[threadIdx.x / kWarp] = peak;
    __syncthreads();
#pragma unroll
    for (const T other : peaks) peak = fmax(peak, other);
  }
  return peak;
}

/// Returns the exponent that the spectrum lacks.
template <class P, class T>
LAGWISE_DEVICE int transform_window(const BlockTransform<P>& transform, const PairList<T>& list,
                                    const Source<T> source, Index step, bool conjugate,
                                    typename BlockTransform<P>::Spectrum& spectrum) {
  using Transform = BlockTransform<P>;
  typename Transform::Column points[Transform::kColumnsPerThread] = {};
#pragma unroll
  for (int c = 0; c < Transform::kColumnsPerThread; ++c) {
    if (Transform::has_column(c)) {
      load_column<P::kColumns>(list, source, step, Transform::column(c), points[c]);
    }
  }
  T peak = 0;
#pragma unroll
  for (const auto& column : points) peak = peak_of(column, peak);
  peak = peak_of_block<P::kThreads>(peak);
  constexpr int kWidest = std::numeric_limits<T>::max_exponent - 2;
  const int exponent = max(-kWidest, min(ilogb(peak), kWidest));
  const T scale = detail::power_of_two<T>(-exponent);
  const T second_scale = conjugate ? -scale : scale;
  transform.forward(
      [&](int c, int j) { return points[c][j] * (j < P::kOuter ? scale : second_scale); },
      spectrum);
  return peak > 0 ? exponent : detail::kSilentExponent;
}

// A block takes consecutive windows, which often share their taps.
template <class P, class T = typename P::Element>
__global__ void __launch_bounds__(P::kThreads, P::kBlocks)
    correlate_pairs(const __grid_constant__ PairArguments<T> arguments) {
  using Transform = BlockTransform<P>;
  const PairList<T>& list = arguments.list;
  const Transform transform(shared_memory<typename P::Shared>(), arguments.tables);
  typename Transform::Spectrum of_taps = {};
  int taps_exponent = 0;
  int holder = -1;  // the window whose taps those are
  const int end = Index{list.count} * (blockIdx.x + 1) / gridDim.x;
  for (int w = Index{list.count} * blockIdx.x / gridDim.x; w < end; ++w) {
    const PairWindow<T>& window = list.windows[w];
    if (window.outputs == 0) continue;
    bool has_taps = holder >= 0 && !list.taps_are_trace;
    if (has_taps) {
      const Source<T>& held = list.windows[holder].taps;
      has_taps = held.trace == window.taps.trace && held.offset == window.taps.offset;
    }
    holder = w;

    typename Transform::Spectrum spectrum;
    int exponent = 0;
#pragma unroll 1
    for (bool is_trace = has_taps;; is_trace = true) {
      const Index step = is_trace ? list.trace_step : list.taps_step;
      exponent = transform_window(transform, list, is_trace ? window.trace : window.taps, step,
                                  !is_trace && list.conjugate_taps, spectrum);
      if (w + 1 < end) {
        const PairWindow<T>& next = list.windows[w + 1];
        prefetch_window<P::kThreads>(is_trace ? next.trace : next.taps, step, list.parts);
      }
      if (is_trace) break;
      taps_exponent = exponent;
#pragma unroll
      for (int j = 0; j < P::kInner; ++j) of_taps[j] = spectrum[j];
      if (list.taps_are_trace) break;
    }

#pragma unroll
    for (int j = 0; j < P::kInner; ++j) spectrum[j] = times(spectrum[j], conj(of_taps[j]));
    const Gain<T> gain = gain_of_window(list, w, exponent + taps_exponent, threadIdx.x == 0);
    T* const destination = window.destination;
    const int outputs = window.outputs;
    transform.inverse(spectrum, [&](int column, const typename Transform::Column& values) {
      store_column(list, destination, outputs, gain, column, P::kColumns, values);
    });
  }
}

// Beside two spectra, the largest blocks have no registers for all the twiddles.
template <class T, int Outer, int R, int Blocks>
PairClass<T> pair_class(double nanoseconds) {
  using P = Passes<T, Outer, R, Blocks, sizeof(T) == 4 && Outer >= 16 ? kRebuiltTwiddles : 0>;
  return {{nullptr, Outer, R, false, sizeof(typename P::Shared), nanoseconds}, correlate_pairs<P>};
}

}  // namespace

template <>
std::vector<PairClass<float>> pair_classes() {
  return {pair_class<float, 4, 8, 20>(1.5),   pair_class<float, 8, 8, 10>(3.1),
          pair_class<float, 4, 16, 8>(5.7),   pair_class<float, 8, 16, 4>(11.7),
          pair_class<float, 12, 16, 2>(20.0), pair_class<float, 16, 16, 2>(26.6),
          pair_class<float, 24, 16, 1>(45.6), pair_class<float, 32, 16, 1>(64.2)};
}

template <>
std::vector<PairClass<double>> pair_classes() {
  return {pair_class<double, 4, 8, 12>(2.8), pair_class<double, 8, 8, 6>(5.8),
          pair_class<double, 4, 16, 4>(11.8), pair_class<double, 8, 16, 2>(25.2),
          pair_class<double, 16, 16, 1>(58.7)};
}

}  // namespace lagwise::cuda
