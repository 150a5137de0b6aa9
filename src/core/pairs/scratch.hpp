#pragma once

#include <array>
#include <memory>

#include "core/memory/accelerator.hpp"
#include "core/pairs/tiling.hpp"

namespace lagwise::detail::pairs {

/// A tile's lists in the device's memory.
struct TileLists {
  const TilePair* pairs;
  View<const PairBlock, 1> blocks;
  View<const std::int32_t, 2> rows;
};

/// The device's memory for one call at a time, on any stream. The call must end finished.
template <class T>
class Scratch {
 public:
  Scratch(const Device& device, const PairPlan& plan, const Geometry& geometry,
          const Tiling& chosen);

  /// The result serves the work that is queued before the next call, while `tile` lasts.
  TileLists send(const Device& device, const Tile& tile);

  Tiling tiling;
  int workers;
  Index slot_size;
  T* slots;
  ChannelScale* channel_scales;
  Extremes* extremes;
  WindowScale<T>* window_scales;
  /// The bins below a band are never written, and so stay zero.
  View<Bin<T>, 2> cross_spectra;
  /// Each worker has `tiling.batch_rows` of these.
  View<T, 2> samples;
  View<Bin<T>, 2> spectra;
  double* totals;

 private:
  /// Pinned. The host fills one while the GPU still works on the tile before.
  struct Outbox {
    Block bytes;
    std::unique_ptr<Event> sent;
  };

  Block block_;
  std::byte* lists_;
  std::array<Outbox, 2> outboxes_;
};

extern template class Scratch<float>;
extern template class Scratch<double>;

}  // namespace lagwise::detail::pairs
