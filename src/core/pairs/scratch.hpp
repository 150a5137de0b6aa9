#pragma once

#include <array>
#include <atomic>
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

  /// Of the plan that it was made for.
  Index plan_number = 0;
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

/// Mapping a call's memory takes as long as its transforms, so an engine keeps that of its last
/// call while the plan lives. It takes no lock, which a fork could leave held.
template <class T>
class KeptScratch {
 public:
  KeptScratch() = default;
  KeptScratch(const KeptScratch&) = delete;
  KeptScratch& operator=(const KeptScratch&) = delete;
  ~KeptScratch() { exchange(nullptr); }

  std::unique_ptr<Scratch<T>> exchange(std::unique_ptr<Scratch<T>> scratch) {
    return std::unique_ptr<Scratch<T>>(kept_.exchange(scratch.release()));
  }

 private:
  std::atomic<Scratch<T>*> kept_ = nullptr;
};

extern template class Scratch<float>;
extern template class Scratch<double>;

}  // namespace lagwise::detail::pairs
