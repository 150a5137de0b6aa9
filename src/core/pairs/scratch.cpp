#include "core/pairs/scratch.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/backend.hpp"
#include "core/memory/device_scratch.hpp"
#include "core/memory/stager.hpp"

namespace lagwise::detail::pairs {

template <class T>
Scratch<T>::Scratch(const Device& device, const PairPlan& plan, const Geometry& geometry,
                    const Tiling& chosen)
    : tiling(chosen), workers(workers_for(device)) {
  const BinVectors vectors = kept_bins(plan, geometry.lanes);
  const Index channel_rows = round_up(tiling.round_windows, tiling.chunk_depth);
  const Index slot_rows = tiling.group_channels * channel_rows;
  slot_size = slot_rows * 2 * vectors.bins();
  const Index past_the_end =
      std::max(geometry.block_a, geometry.block_b) * tiling.chunk_depth * 2 * vectors.lanes;
  const Index list_bytes = tiling.tile_pairs * Index{sizeof(TilePair) + sizeof(PairBlock)} +
                           tiling.tile_shape.size() * Index{sizeof(std::int32_t)};
  const Index worker_rows = workers * tiling.batch_rows;

  // Runs once to add up the sizes, and once to place the parts.
  const auto lay_out = [&] {
    constexpr Index kAlignment = 256;
    Index used = 0;
    const auto take = [&]<class Element>(Element*& data, Index count) {
      data = block_ ? reinterpret_cast<Element*>(block_.get() + used) : nullptr;
      used += round_up(count * Index{sizeof(Element)}, kAlignment);
    };
    const auto take_rows = [&]<class Element>(View<Element, 2>& rows, Index count, Index size) {
      Element* data = nullptr;
      take(data, count * size);
      rows = View<Element, 2>::unchecked(data, {count, size}, {size, 1}, device.memory());
    };
    take(slots, tiling.slots * slot_size + past_the_end);
    take(channel_scales, tiling.slots * tiling.group_channels);
    take(extremes, slot_rows);
    take(window_scales, slot_rows);
    take_rows(cross_spectra, tiling.tile_pairs, cross_pitch(vectors));
    take_rows(samples, worker_rows, plan.length);
    take_rows(spectra, worker_rows, plan.bins());
    take(totals, worker_rows);
    take(lists_, list_bytes);
    return used;
  };
  const Index bytes = lay_out();
  Accelerator* const gpu = device.backend().accelerator();
  block_ = gpu != nullptr ? allocate_on(*gpu, bytes) : allocate_on_host(bytes);
  lay_out();
  if (gpu == nullptr) {
    prefer_huge_pages(block_.get(), bytes);
    return;
  }
  for (Outbox& outbox : outboxes_) outbox = {gpu->allocate_pinned(list_bytes), gpu->make_event()};
  gpu->zero(reinterpret_cast<std::byte*>(cross_spectra.data()),
            cross_spectra.size() * sizeof(Bin<T>), device.stream());
}

template <class T>
TileLists Scratch<T>::send(const Device& device, const Tile& tile) {
  Accelerator* const gpu = device.backend().accelerator();
  std::swap(outboxes_[0], outboxes_[1]);
  const Outbox& outbox = outboxes_[0];
  if (gpu != nullptr) outbox.sent->wait();
  Index used = 0;
  const auto place = [&]<class Element>(const std::vector<Element>& list) -> const Element* {
    if (gpu == nullptr) return list.data();
    const Index bytes = list.size() * sizeof(Element);
    std::memcpy(outbox.bytes.get() + used, list.data(), bytes);
    return reinterpret_cast<const Element*>(lists_ + std::exchange(used, used + bytes));
  };
  const TileLists lists{
      place(tile.pairs),
      View<const PairBlock, 1>::unchecked(place(tile.blocks), {tile.blocks.size()}, {1}),
      View<const std::int32_t, 2>::unchecked(place(tile.rows), tiling.tile_shape,
                                             {tiling.tile_shape[1], 1})};
  if (gpu != nullptr) {
    gpu->copy(Crossing::to_device, {outbox.bytes.get(), lists_, used}, device.stream());
    outbox.sent->record(device.stream());
  }
  return lists;
}

template class Scratch<float>;
template class Scratch<double>;

}  // namespace lagwise::detail::pairs
