// Direct sums for the smallest filters, at the speed of memory. A thread keeps all the taps in its
// registers and slides down one column, so its setting up is shared among many lags.
#include "cuda/image/sums.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda::image {
namespace {

constexpr int kThreads = 128;

/// The rows of pixels under one column of lags, one after another. They are Plain if their pixels
/// are adjacent and nothing wraps round.
template <class T, int Side, bool Plain>
class Slider {
 public:
  LAGWISE_DEVICE explicit Slider(const Patch<T>& patch) : patch_(patch) {
    address_ = patch.pixels + patch.rows.start * patch.row_stride + patch.columns.start;
  }

  LAGWISE_DEVICE void next(T (&pixels)[Side]) {
    const bool held = patch_.rows.holds(row_);
    const T* row = Plain ? address_ : patch_.pixels + patch_.rows.pixel(row_) * patch_.row_stride;
#pragma unroll
    for (int j = 0; j < Side; ++j) {
      const T* pixel = row + (Plain ? j : patch_.columns.pixel(j) * patch_.column_stride);
      pixels[j] = held && patch_.columns.holds(j) ? __ldg(pixel) : 0;
    }
    ++row_;
    address_ += patch_.row_stride;
  }

 private:
  Patch<T> patch_;
  const T* address_;
  int row_ = 0;
};

/// Returns the lag that this row of pixels completes. `open` holds the lags below it.
template <class T, int Side>
LAGWISE_DEVICE T add_row(const T (&pixels)[Side], const T (&taps)[Side][Side], T (&open)[Side]) {
#pragma unroll
  for (int i = Side - 1; i >= 0; --i) {
    // A chain of 25 additions could pass the error bound, so wider rows are summed apart.
    constexpr bool kApart = Side > 3;
    T sum = i == 0 || kApart ? taps[i][0] * pixels[0] : fma(taps[i][0], pixels[0], open[i - 1]);
#pragma unroll
    for (int j = 1; j < Side; ++j) sum = fma(taps[i][j], pixels[j], sum);
    open[i] = i > 0 && kApart ? open[i - 1] + sum : sum;
  }
  return open[Side - 1];
}

template <class T, int Side>
LAGWISE_DEVICE void load_taps(const Task<T>& task, Index item, Link link, int shift,
                              T (&taps)[Side][Side]) {
  const T scale = shift == 0 ? 1 : std::ldexp(T{1}, shift);
  const int height = static_cast<int>(task.y.taps), width = static_cast<int>(task.x.taps);
  const T* filter = task.taps + (task.batch.filter_offset(item) + link.filter) * (height * width);
#pragma unroll
  for (int i = 0; i < Side; ++i) {
#pragma unroll
    for (int j = 0; j < Side; ++j) {
      taps[i][j] = i < height && j < width ? filter[i * width + j] * scale : 0;
    }
  }
}

constexpr int kWholeThreads = 288;

/// Sliding down narrow images visits memory in scraps. So a block takes a small image whole,
/// through shared memory, and reads and writes several consecutive rows at a time.
template <class T>
__global__ void __launch_bounds__(kWholeThreads)
    whole_image_3x3(const __grid_constant__ Task<T> task) {
  constexpr int kLoadsInFlight = 9;
  T* tile = &shared_memory<T>();
  const int thread = static_cast<int>(threadIdx.x);
  const TilePosition place{blockIdx.x / task.outputs, 0, 0};
  const int output = static_cast<int>(blockIdx.x % task.outputs);
  const Link link = task.links[output];
  const int rows = static_cast<int>(task.y.lags), columns = static_cast<int>(task.x.lags);
  const int pitch = columns + 2;

  const Patch<T> patch = task.patch(place, link.input, rows + 2, pitch);
  const int rows_loaded = kWholeThreads / pitch;
  if (thread < rows_loaded * pitch) {
    const int column = thread % pitch;
    const bool held = patch.columns.holds(column);
    int row = thread / pitch;
    const T* pixel = patch.pixels + (patch.rows.start + row) * patch.row_stride +
                     (patch.columns.start + column) * patch.column_stride;
    for (; row < rows + 2; row += kLoadsInFlight * rows_loaded) {
      T pixels[kLoadsInFlight];
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i, pixel += rows_loaded * patch.row_stride) {
        pixels[i] = held && patch.rows.holds(row + i * rows_loaded) ? __ldg(pixel) : 0;
      }
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i) {
        const int at = row + i * rows_loaded;
        if (at < rows + 2) tile[at * pitch + column] = pixels[i];
      }
    }
  }
  const int shift = task.input_shift(place.item, link.input);
  T taps[3][3];
  load_taps(task, place.item, link, shift, taps);
  const Gain<T> gain = task.gain(place.item, output, shift, 1);
  __syncthreads();

  const int rows_stored = kWholeThreads / columns;
  if (thread >= rows_stored * columns) return;
  const int first_row = thread / columns, column = thread % columns;
  const Index stride = task.batch.results.stride(2);
  T* result = task.lag_address({place.item, first_row, column}, output);
  const T* corner = tile + first_row * pitch + column;
#pragma unroll 2
  for (int row = first_row; row < rows; row += rows_stored) {
    T sum = 0;
#pragma unroll
    for (int i = 0; i < 9; ++i) sum = fma(taps[i / 3][i % 3], corner[i / 3 * pitch + i % 3], sum);
    *result = gain(sum);
    result += rows_stored * stride;
    corner += rows_stored * pitch;
  }
}

template <class T, int Side, bool Plain>
__global__ void __launch_bounds__(kThreads)
    slide_stencil(const __grid_constant__ Task<T> task, int band, Index bands, Index threads) {
  constexpr int kRowsInFlight = !Plain ? 2 : Side <= 3 ? 7 : 4;
  const Index thread = Index{blockIdx.x} * kThreads + threadIdx.x;
  if (thread >= threads) return;
  const Index line = thread / task.x.lags;
  const Index channel = bands == 1 ? line : line / bands;
  const Index item = task.outputs == 1 ? channel : channel / task.outputs;
  const int output = static_cast<int>(channel - item * task.outputs);
  const TilePosition place{item, (line - channel * bands) * band, thread - line * task.x.lags};

  const Link link = task.links[output];
  const int shift = task.input_shift(item, link.input);
  const int height = static_cast<int>(task.y.taps), width = static_cast<int>(task.x.taps);
  T taps[Side][Side];
  load_taps(task, item, link, shift, taps);

  const int lags = static_cast<int>(std::min<Index>(band, task.y.lags - place.row));
  const Gain<T> gain = task.gain(item, output, shift, 1);
  const Index stride = task.batch.results.stride(2);
  Slider<T, Side, Plain> slider(task.patch(place, link.input, lags + height - 1, width));
  T* result = task.lag_address(place, output) - (Side - 1) * stride;
  T open[Side] = {};
#pragma unroll 1
  for (int first = 1 - Side; first < lags; first += kRowsInFlight) {
    T pixels[kRowsInFlight][Side];
#pragma unroll
    for (int r = 0; r < kRowsInFlight; ++r) slider.next(pixels[r]);
#pragma unroll
    for (int r = 0; r < kRowsInFlight; ++r, result += stride) {
      const T value = gain(add_row(pixels[r], taps, open));
      if (static_cast<unsigned>(first + r) < static_cast<unsigned>(lags)) *result = value;
    }
  }
}

template <class T, int Side>
class StencilKernel final : public Sums<T> {
 public:
  explicit StencilKernel(const Card& card) : busy_threads_(Index{4096} * card.multiprocessors) {}

  bool needs_levels() const override { return false; }

  /// Bands are shorter where that fills the card. No lag's bits depend on them.
  void run(const Task<T>& task, cudaStream_t stream) const override {
    if (const Index bytes = whole_image_bytes(task); Side == 3 && bytes > 0) {
      const Grid grid{static_cast<int>(task.items() * task.outputs), kWholeThreads,
                      static_cast<std::size_t>(bytes)};
      return launch(whole_image_3x3<T>, grid, stream, task);
    }
    const Index columns = task.items() * task.outputs * task.x.lags;
    const Index longest =
        std::clamp<Index>(columns * task.y.lags / busy_threads_, 2 * Side, Index{kLongestBand});
    const Index bands = divide_up(task.y.lags, longest);
    const Index band = divide_up(task.y.lags, bands);
    const bool plain = task.batch.images.stride(3) == 1 && !task.x.periodic;
    launch(plain ? slide_stencil<T, Side, true> : slide_stencil<T, Side, false>,
           {static_cast<int>(divide_up(columns * bands, kThreads)), kThreads}, stream, task,
           static_cast<int>(band), bands, columns * bands);
  }

  std::string describe() const override { return "taps in registers; 1 pass over memory"; }

 private:
  /// 0 unless an image fills a block's threads, and several fit a multiprocessor.
  static Index whole_image_bytes(const Task<T>& task) {
    const Index pitch = task.x.lags + 2;
    const Index bytes = (task.y.lags + 2) * pitch * sizeof(T);
    const bool suits = !task.x.periodic && pitch <= kWholeThreads / 2 &&
                       task.y.lags * task.x.lags >= 8 * kWholeThreads && bytes <= (40 << 10);
    return suits ? bytes : 0;
  }

  // Short bands visit memory more nearly in order. Long ones share the setting up of more taps.
  static constexpr Index kLongestBand = Side <= 3 ? 19 : 72;

  Index busy_threads_;
};

}  // namespace

template <class T>
std::unique_ptr<Sums<T>> make_stencil_sums(const Card& card, Index side) {
  if (side <= 3) return std::make_unique<StencilKernel<T, 3>>(card);
  return std::make_unique<StencilKernel<T, kLargestStencil>>(card);
}

template std::unique_ptr<Sums<float>> make_stencil_sums(const Card&, Index);
template std::unique_ptr<Sums<double>> make_stencil_sums(const Card&, Index);

}  // namespace lagwise::cuda::image
