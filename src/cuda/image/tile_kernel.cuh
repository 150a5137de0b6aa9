// Keeps a tile on one multiprocessor from load to store. Each pass picks its radix as it runs, so
// the code grows with the sum of the choices, while the sizes on offer are their product.
#pragma once

#include "cuda/image/column_passes.cuh"
#include "cuda/image/row_passes.cuh"

namespace lagwise::cuda::image {

/// The values of a size for which a kernel has code.
template <int... Values>
struct Choices {
  static constexpr int kValues[sizeof...(Values)] = {Values...};

  /// Calls f(Int<value>).
  template <class F>
  static LAGWISE_DEVICE void with(int value, F f) {
    static_cast<void>(((value == Values && (f(Int<Values>{}), true)) || ...));
  }
};

using InnerRadices = Choices<8, 12>;

/// One block's work on one job.
template <class T, class Heights, class OuterRadices>
class TileJob {
 public:
  LAGWISE_DEVICE TileJob(const TileWork<T>& work, const SharedTile<T>& tile, const Job<T>& job)
      : work_(work), shape_(work.shape), tile_(tile), job_(job) {}

  /// `next` is the block's next job, if it is known.
  LAGWISE_DEVICE void run(const Job<T>* next) const {
    // Unless levels were measured, a tile that proves too loud or too quiet starts again.
    bool on_trial = work_.trip == Trip::whole && work_.task.levels == nullptr;
    int extra_shift = 0;
    bool inverse = work_.trip == Trip::back;
    if (inverse) sum_links();
#pragma unroll 1
    while (true) {
      const int loudness = loudness_of(inverse ? T{0} : load(job_.shift + extra_shift));
      const bool loud = __syncthreads_or(loudness == kLoud) != 0;
      OuterRadices::with(shape_.outer, [&](auto radix) {
        tile_.template outer_pass<decltype(radix)::value>(inverse);
      });
      const bool audible = __syncthreads_or(loudness >= kOrdinary) != 0;
      if (inverse) break;
      const bool again = on_trial && (loud || !audible);
      on_trial = false;
      if (again) {
        extra_shift = shift_for(loud ? kLoud : kQuiet);
        continue;
      }
      if (work_.prefetch && next != nullptr) prefetch(next->source);
      inner_passes();
      if (work_.trip == Trip::forward) break;
      inverse = true;
    }
    if (inverse) store(extra_shift);
    // On whole trips a thread's last pass and its next one share a column, and need no barrier.
    if (work_.trip != Trip::whole) __syncthreads();
  }

 private:
  LAGWISE_DEVICE bool has_column() const { return threadIdx.x < shape_.columns(); }

  /// Rows are cyclic, so they may be turned. Turning the padding to the end frees whole warps.
  LAGWISE_DEVICE int own_point() const {
    const int point = threadIdx.x + job_.source.columns.begin;
    return point < shape_.columns() ? point : point - shape_.columns();
  }

  /// Returns the magnitude of this thread's column.
  LAGWISE_DEVICE T load(int shift) const {
    if (!has_column()) return 0;
    Cell<T>* cells = tile_.column(threadIdx.x);
    const Patch<T> source = job_.source;
    const T* pixels = source.column(own_point());
    if (pixels == nullptr) {
      for (int i = 0; i < shape_.column_cells; ++i) cells[i] = {};
      return 0;
    }
    Column<const T> column{pixels + source.rows.start * source.row_stride, source.row_stride,
                           source.rows.begin, source.rows.end};
    if (shift != 0 || source.rows.period != 0) {
      stage_column(source, pixels, std::ldexp(T{1}, shift), shape_, cells);
      column.first = nullptr;
    }
    T magnitude = 0;
    Heights::with(shape_.height, [&](auto height) {
      magnitude = forward_column<decltype(height)::value>(column, cells);
    });
    return magnitude;
  }

  LAGWISE_DEVICE void inner_passes() const {
    InnerRadices::with(shape_.inner, [&](auto radix) {
      constexpr int kRadix = decltype(radix)::value;
      if (work_.trip == Trip::whole) {
        tile_.template filter<kRadix>(in_global_memory(job_.filter));
      } else {
        tile_.template finish_spectrum<kRadix>(in_global_memory(job_.spectrum));
      }
    });
  }

  LAGWISE_DEVICE void sum_links() const {
    const Task<T>& task = work_.task;
    const int shift = task.output_shift(job_.item, job_.output);
    const Index cells = Index{work_.planes.count()} * shape_.cells();
    tile_.sum_products(task.offsets[job_.output], task.offsets[job_.output + 1], [&](Index i) {
      const Link link = task.links[i];
      const int drop = shift - task.input_shift(job_.item, link.input);
      return typename SharedTile<T>::Product{in_global_memory(job_.spectrum) + link.input * cells,
                                             in_global_memory(job_.filter) + link.filter * cells,
                                             drop == 0 ? 1 : std::ldexp(T{1}, drop)};
    });
    __syncthreads();
    InnerRadices::with(shape_.inner,
                       [&](auto radix) { tile_.template inner_inverse<decltype(radix)::value>(); });
  }

  LAGWISE_DEVICE void store(int extra_shift) const {
    const Target<T>& target = job_.target;
    if (!has_column() || own_point() >= target.columns) return;
    Gain<T> gain = job_.gain;
    if (extra_shift != 0) {
      const T undo = std::ldexp(T{1}, -extra_shift / 2);
      gain = {gain.first * undo, gain.second * undo};
    }
    const T whole_gain = gain(1);
    const bool plain = whole_gain >= 2 * std::numeric_limits<T>::min() &&
                       whole_gain <= std::numeric_limits<T>::max();
    T* lags = target.lags + own_point() * target.column_stride;
    Cell<T>* cells = tile_.column(threadIdx.x);
    const Column<T> column{plain ? lags : nullptr, target.row_stride, 0, target.rows};
    Heights::with(shape_.height, [&](auto height) {
      inverse_column<decltype(height)::value>(cells, whole_gain, column);
    });
    if (!plain)
      unstage_column(cells, work_.twiddles + shape_.columns(), shape_, gain, target, lags);
  }

  const TileWork<T>& work_;
  const TileShape& shape_;
  const SharedTile<T>& tile_;
  const Job<T>& job_;
};

template <class T, int Threads, class Heights, class OuterRadices>
__global__ void __launch_bounds__(Threads, 1)
    filter_tiles(const __grid_constant__ TileWork<T> work) {
  const SharedTile<T> tile(work);
  Job<T>* jobs = tile.jobs();
  for (Index first = blockIdx.x; first < work.jobs; first += Index{gridDim.x} * kJobsAtOnce) {
    const Index own = first + Index{gridDim.x} * threadIdx.x;
    const bool has_job = threadIdx.x < kJobsAtOnce && own < work.jobs;
    if (has_job) jobs[threadIdx.x] = work.job(own);
    const int count = __syncthreads_count(has_job);
#pragma unroll 1
    for (int i = 0; i < count; ++i) {
      TileJob<T, Heights, OuterRadices>(work, tile, jobs[i])
          .run(i + 1 < count ? &jobs[i + 1] : nullptr);
    }
    __syncthreads();
  }
}

/// Threads bounds those on one multiprocessor, and so sets the registers that each may use.
template <class T, int Threads, class Heights, class OuterRadices>
std::vector<TileSize<T>> tile_sizes() {
  std::vector<TileSize<T>> sizes;
  for (const int height : Heights::kValues) {
    for (const int inner : InnerRadices::kValues) {
      for (const int outer : OuterRadices::kValues) {
        if (outer * inner > Threads) continue;
        sizes.push_back({{height, outer, inner, height / Cell<T>::kPoints},
                         filter_tiles<T, Threads, Heights, OuterRadices>,
                         Threads});
      }
    }
  }
  return sizes;
}

}  // namespace lagwise::cuda::image
