// Correlates a round of rows into scratch memory, and keeps only the peak of each.
#include "core/rows/delay.hpp"
#include "cuda/rows/pair_kernel.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda {
namespace {

using detail::kDelayMargin;
using detail::Largest;

constexpr Index kWarpLags = 8192;

template <class T>
struct PeakSearch {
  detail::DelayBatch<T> batch;
  Index first_row;
  View<T, 2> values;
  Index pieces;
  Largest<T>* of_pieces;
};

template <class T>
__global__ void search_pieces(const __grid_constant__ PeakSearch<T> search) {
  const Team warp(kWarp);
  warp.for_each_item(search.values.shape(0) * search.pieces, [&](Index item) {
    const T* const values = &search.values(item / search.pieces, kDelayMargin);
    const Index begin = item % search.pieces * kWarpLags;
    const Index end = std::min(begin + kWarpLags, search.batch.window.count());
    Largest<T> largest;
#pragma unroll 4
    for (Index k = begin + warp.lane(); k < end; k += kWarp) {
      largest.offer(search.batch.absolute ? fabs(values[k]) : values[k], k);
    }
    for (int gap = kWarp / 2; gap > 0; gap /= 2) {
      largest.offer(__shfl_xor_sync(~0U, largest.height, gap),
                    __shfl_xor_sync(~0U, largest.column, gap));
    }
    if (warp.lane() == 0) search.of_pieces[item] = largest;
  });
}

template <class T>
__global__ void refine_peaks(const __grid_constant__ PeakSearch<T> search,
                             const __grid_constant__ detail::PeakInterpolator interpolator) {
  Team(1).for_each_item(search.values.shape(0), [&](Index row) {
    Largest<T> largest;
    for (Index item = row * search.pieces; item < (row + 1) * search.pieces; ++item) {
      largest.offer(search.of_pieces[item].height, search.of_pieces[item].column);
    }
    write_delay(interpolator, search.batch, search.first_row + row,
                &search.values(row, kDelayMargin), largest);
  });
}

}  // namespace

template <class T>
void find_delays(const Workspace& workspace, const Device& device,
                 const detail::RowKernel<T>& kernel, const detail::DelayBatch<T>& batch) {
  constexpr Index kScratchBytes = 128 << 20;
  const Card& card = workspace.card();
  const CurrentDevice current(card.ordinal);
  const Index rows = batch.lags.size();
  const Index width = batch.window.count() + 2 * kDelayMargin;
  const Index pieces = detail::divide_up(batch.window.count(), kWarpLags);
  const Index at_once = std::clamp<Index>(kScratchBytes / sizeof(T) / width, 1, rows);
  const auto values = workspace.scratch<T>(at_once * width, device.stream());
  const auto of_pieces = workspace.scratch<Largest<T>>(at_once * pieces, device.stream());
  for (Index first = 0; first < rows; first += at_once) {
    const Index count = std::min(at_once, rows - first);
    const auto results = View<T, 2>::unchecked(values.get(), {count, width}, {width, 1});
    kernel.run(device, detail::RowBatch<T>{batch.traces.slice(0, first, first + count),
                                           batch.filters.slice(0, first, first + count), results});
    const PeakSearch<T> search{batch, first, results, pieces, of_pieces.get()};
    launch(search_pieces<T>, grid_for(card, count * pieces, kWarp), device.stream(), search);
    launch(refine_peaks<T>, grid_for(card, count, 1, kWarp), device.stream(), search,
           detail::PeakInterpolator::instance());
  }
}

template decltype(find_delays<float>) find_delays<float>;
template decltype(find_delays<double>) find_delays<double>;

}  // namespace lagwise::cuda
