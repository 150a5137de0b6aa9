// One thread's share of a batch of images: windows in, finished lags out.
#pragma once

#include <optional>
#include <vector>

#include "core/connections.hpp"
#include "cpu/aligned_buffer.hpp"
#include "cpu/image/tile_filter.hpp"

namespace lagwise::cpu {

/// What all workers of a plan share.
template <class T>
struct TileProgram {
  TileProgram(const ImageCode<T>& routines, const detail::ImagePlan& image_plan,
              detail::Connections connections, std::unique_ptr<TileFilter<T>> tile_filter,
              std::span<const detail::Filter> taps);

  ImageCode<T> code;
  detail::ImagePlan plan;
  detail::CompactTable compact;
  std::unique_ptr<TileFilter<T>> method;
  typename TileFilter<T>::Needs needs;
  Shape<2> tiles;
  AlignedBuffer<T> filters;
  std::vector<int> exponents;
  std::vector<Gain<T>> gains;  // of those exponents, and the method's factor
  /// Offsets in a worker's scratch memory, after the method's own work area.
  struct {
    Index inputs, row, block, own_filter, end;
  } scratch;
};

/// Some output channels of one tile of one item.
struct TileJob {
  Index item = 0;
  Index tile = 0;
  detail::IndexRange outputs;
};

template <class T>
class TileWorker {
 public:
  TileWorker(const TileProgram<T>& program, const detail::ImageBatch<T>& batch);

  /// Meanwhile prefetches the pixels of `next`. Tile 0 includes the zeros outside the overlap.
  void run(const TileJob& job, const TileJob& next);

 private:
  /// A tile's lags, and the part of the extended image that they depend on.
  struct TilePosition {
    Shape<2> first_lag;
    Shape<2> lags;
    Rectangle window;
  };
  /// An input channel's window, as it now stands in scratch memory.
  struct Slot {
    bool loaded = false;
    T peak = 0;
    int exponent = 0;
  };

  TilePosition place_of(Index tile) const;
  ImageReader<T> reader_of(Index item, Index channel) const;
  void study(Index item);
  void fill_slot(Index item, const TilePosition& place, Index input, std::optional<int> exponent);
  void compute(Index item, const TilePosition& place, std::span<const Link> links,
               const View<T, 2>& to);
  void store(const Tile<T>& tile, Gain<T> gain, const View<T, 2>& to) const;
  void clear_margins(const View<T, 2>& result) const;

  const TileProgram<T>& program_;
  const detail::ImageBatch<T>& batch_;
  Scratch scratch_;
  Workspace<T> space_;
  std::vector<Slot> slots_;
  std::vector<Term<T>> terms_;
  Index studied_item_ = -1;
  WideNumber item_gain_;
};

extern template struct TileProgram<float>;
extern template struct TileProgram<double>;
extern template class TileWorker<float>;
extern template class TileWorker<double>;

}  // namespace lagwise::cpu
