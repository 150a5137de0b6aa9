// Direct sums of any length. A thread holds a strip of lags down one column in its registers, and
// each pixel that it loads serves several rows of taps. A warp reads and writes whole rows, and its
// neighbours find their pixels in the first-level cache, so there is no staging and no barrier.
#include "cuda/image/sums.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda::image {
namespace {

constexpr int kThreads = 128;
constexpr int kStrip = 12;
// Each plain addition may cost half an eps, so longer sums are joined by Kahan's method.
constexpr int kLongestChain = 13;

/// The strip's sums so far: over a column of taps, over a run of such columns, and over all runs.
template <class T>
class StripSums {
 public:
  template <int Depth>
  LAGWISE_DEVICE void add(const T (&pixels)[kStrip + Depth - 1], const T (&taps)[Depth]) {
#pragma unroll
    for (int r = 0; r < kStrip; ++r) {
      T sum = taps[0] * pixels[r];
#pragma unroll
      for (int i = 1; i < Depth; ++i) sum = fma(taps[i], pixels[r + i], sum);
      run_[r] += sum;
    }
    if (++columns_ + Depth == kLongestChain) end_run();
  }

  LAGWISE_DEVICE T operator[](int r) const {
    return total_[r].value + (run_[r] - total_[r].excess);
  }

 private:
  LAGWISE_DEVICE void end_run() {
    columns_ = 0;
#pragma unroll
    for (int r = 0; r < kStrip; ++r) {
      total_[r].add(run_[r]);
      run_[r] = 0;
    }
  }

  T run_[kStrip] = {};
  KahanSum<T> total_[kStrip];
  int columns_ = 0;
};

/// The taps that meet the image, for `lags` lags from `lag` on.
LAGWISE_DEVICE detail::IndexRange live_taps(const Axis& axis, Index lag, int lags) {
  if (axis.periodic) return {0, axis.taps};
  const Index start = axis.first_lag + lag;
  return {std::max<Index>(0, 1 - lags - start), std::min(axis.taps, axis.samples - start)};
}

template <int Count, class T>
LAGWISE_DEVICE void load_pixels(const T* column, const Span& rows, Index stride,
                                T (&pixels)[Count]) {
  const T* address = column + rows.start * stride;
  if (rows.period != 0) {
    int left = static_cast<int>(rows.period - rows.start);
#pragma unroll
    for (int r = 0; r < Count; ++r) {
      pixels[r] = r < rows.end ? __ldg(address) : 0;
      address = --left == 0 ? column : address + stride;
      if (left == 0) left = static_cast<int>(std::min<Index>(rows.period, Count));
    }
  } else {
    const unsigned held = (1U << rows.end) - (1U << rows.begin);
#pragma unroll
    for (int r = 0; r < Count; ++r, address += stride) {
      pixels[r] = (held & 1U << r) != 0 ? __ldg(address) : 0;
    }
  }
}

/// Adds one link, Depth rows of taps at a time.
template <int Depth, class T>
LAGWISE_DEVICE void add_link(const Task<T>& task, const TilePosition& place, const T* image,
                             const T* filter, T scale, StripSums<T>& sums) {
  const Axis &y = task.y, &x = task.x;
  const detail::IndexRange down = live_taps(y, place.row, kStrip);
  const detail::IndexRange along = live_taps(x, place.column, 1);
  Index first_column = x.first_lag + place.column + along.begin;
  if (x.periodic) first_column = detail::modulo(first_column, x.samples);
#pragma unroll 1
  for (Index i = down.begin; i < down.end; i += Depth) {
    const Span rows = y.span(place.row + i, kStrip + Depth - 1);
    const int depth = static_cast<int>(std::min<Index>(Depth, y.taps - i));
    const T* tap = filter + i * x.taps + along.begin;
    Index column = first_column;
#pragma unroll 1
    for (Index j = along.begin; j < along.end; ++j, ++tap) {
      T pixels[kStrip + Depth - 1], taps[Depth];
      load_pixels(image + column * task.batch.images.stride(3), rows, task.batch.images.stride(2),
                  pixels);
#pragma unroll
      for (int k = 0; k < Depth; ++k) taps[k] = k < depth ? __ldg(tap + k * x.taps) * scale : 0;
      sums.add(pixels, taps);
      if (++column == x.samples) column = 0;
    }
  }
}

template <class T, int Depth>
__global__ void __launch_bounds__(kThreads)
    sum_strips(const __grid_constant__ Task<T> task, Index strips, Index first, Index end) {
  const Index thread = first + Index{blockIdx.x} * kThreads + threadIdx.x;
  if (thread >= end) return;
  const Index strip = thread / task.x.lags;
  const Index channel = strip / strips;
  const Index item = task.outputs == 1 ? channel : channel / task.outputs;
  const int output = static_cast<int>(channel - item * task.outputs);
  const TilePosition place{item, (strip - channel * strips) * kStrip, thread - strip * task.x.lags};

  // Levels come only with norms and autocorrelations, where every link reads input 0.
  const int shift = task.input_shift(item, 0);
  const T scale = shift == 0 ? 1 : std::ldexp(T{1}, shift);
  const Index first_filter = task.batch.filter_offset(item);
  const Gain<T> gain = task.gain(item, output, shift, 1);
  StripSums<T> sums;
#pragma unroll 1
  for (Index i = task.offsets[output]; i < task.offsets[output + 1]; ++i) {
    const Link link = task.links[i];
    add_link<Depth>(task, place, task.pixels(item, link.input),
                    task.taps + (first_filter + link.filter) * task.y.taps * task.x.taps, scale,
                    sums);
  }

  const int rows = static_cast<int>(std::min<Index>(kStrip, task.y.lags - place.row));
  T* lag = task.lag_address(place, output);
#pragma unroll
  for (int r = 0; r < kStrip; ++r, lag += task.batch.results.stride(2)) {
    if (r < rows) *lag = gain(sums[r]);
  }
}

template <class T>
struct Variant {
  void (*kernel)(Task<T>, Index, Index, Index);
  int depth;

  /// Cycles of one multiprocessor for a warp's strips, and one column of taps.
  double cycles(Index rows) const {
    constexpr double kPerLoad = 1.9, kPerFma = 0.3, kPerStep = 10;
    const double step = kPerLoad * (kStrip + 2 * depth - 1) + kPerFma * kStrip * depth + kPerStep;
    return step * static_cast<double>(divide_up(rows, depth));
  }
};

template <class T>
Variant<T> variant_for(Index rows) {
  return std::min({Variant<T>{sum_strips<T, 2>, 2}, {sum_strips<T, 5>, 5}, {sum_strips<T, 8>, 8}},
                  [&](const Variant<T>& one, const Variant<T>& other) {
                    return one.cycles(rows) < other.cycles(rows);
                  });
}

template <class T>
class StripKernel final : public Sums<T> {
 public:
  explicit StripKernel(const Variant<T>& variant) : variant_(variant) {}

  bool needs_levels() const override { return false; }

  void run(const Task<T>& task, cudaStream_t stream) const override {
    constexpr Index kThreadsAtOnce = Index{1} << 36;
    const Index strips = divide_up(task.y.lags, kStrip);
    const Index threads = task.items() * task.outputs * strips * task.x.lags;
    for (Index first = 0; first < threads; first += kThreadsAtOnce) {
      const Index end = std::min(threads, first + kThreadsAtOnce);
      launch(variant_.kernel, {static_cast<int>(divide_up(end - first, kThreads)), kThreads},
             stream, task, strips, first, end);
    }
  }

  std::string describe() const override {
    return std::to_string(kStrip) + " lags by " + std::to_string(variant_.depth) +
           " taps at a time; 1 pass over memory";
  }

 private:
  Variant<T> variant_;
};

}  // namespace

template <class T>
std::unique_ptr<Sums<T>> make_strip_sums(const detail::ImageProblem& problem) {
  return std::make_unique<StripKernel<T>>(variant_for<T>(problem.axes[0].taps));
}

template <class T>
double strip_cycles(const detail::ImageProblem& problem) {
  constexpr double kCyclesPerStrip = 150;
  // A long sum for few lags leaves the card idle unless the batch is huge. Assume that it is not.
  constexpr double kLongCycles = 20'000, kLeastWarps = 32;
  const auto& [y, x] = problem.axes;
  const auto live = [](const detail::CorrelationProblem& axis, Index lags) {
    return axis.periodic ? axis.taps : std::min(axis.taps, axis.samples + lags - 1);
  };
  const double outputs = static_cast<double>(std::max<Index>(problem.outputs, 1));
  const double links = static_cast<double>(problem.links) / outputs;
  const Variant<T> variant = variant_for<T>(y.taps);
  const double cycles = kCyclesPerStrip + variant.cycles(live(y, kStrip)) * live(x, 1) * links;
  double warps = outputs * divide_up(y.lags, kStrip) * x.lags / kWarp;
  if (cycles > kLongCycles) warps = std::max(warps, kLeastWarps);
  return warps * cycles;
}

template std::unique_ptr<Sums<float>> make_strip_sums(const detail::ImageProblem&);
template std::unique_ptr<Sums<double>> make_strip_sums(const detail::ImageProblem&);
template double strip_cycles<float>(const detail::ImageProblem&);
template double strip_cycles<double>(const detail::ImageProblem&);

}  // namespace lagwise::cuda::image
