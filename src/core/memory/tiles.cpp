#include "core/memory/tiles.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

#include "core/backend.hpp"
#include "core/memory/device_scratch.hpp"
#include "core/threads/parallel.hpp"
#include "core/views/layout.hpp"

namespace lagwise::detail {
namespace {

constexpr Index kLineBytes = 64;
// A tile should stay in the second-level cache, but take whole lines however long its items are.
constexpr Index kUsualTileBytes = 256 << 10;
constexpr Index kMostTileBytes = 64 << 20;
// On a GPU a tile must outlast the starts of its kernels.
constexpr Index kGpuTileBytes = 448 << 20;
constexpr Index kFewestItems = 4;

using Views = std::array<AnyView, kMostOperands>;

Index length_of(const AnyView& view) { return view.shape[view.rank - 1]; }

bool lies_across(const AnyView& view) {
  const bool has_usual_size =
      view.element_bytes == 4 || view.element_bytes == 8 || view.element_bytes == 16;
  return view.rank == 2 && has_usual_size && view.strides[0] == 1 && length_of(view) > 1 &&
         std::abs(view.strides[1]) * view.element_bytes >= kLineBytes / 2;
}

// An odd number of lines spreads the items over all of the cache's sets.
Index pitch_bytes(const AnyView& view) {
  return (divide_up(length_of(view) * view.element_bytes, kLineBytes) | 1) * kLineBytes;
}

using Words [[gnu::vector_size(16)]] = std::uint32_t;

/// The first or second halves of two rows, with their elements in turns.
template <Index kBytes, int kHalf>
Words interleave(Words a, Words b) {
  constexpr int kAt = 2 * kHalf;
  return kBytes == 4 ? Words{a[kAt], b[kAt], a[kAt + 1], b[kAt + 1]}
                     : Words{a[kAt], a[kAt + 1], b[kAt], b[kAt + 1]};
}

/// A square of one element, or one whose rows are 16 bytes.
template <Index kBytes, int kSide>
inline void transpose_square(const std::byte* from, Index from_step, std::byte* to, Index to_step) {
  const auto get = [=](int row) {
    Words words;
    std::memcpy(&words, from + row * from_step, sizeof words);
    return words;
  };
  const auto put = [=](int row, Words a, Words b) {
    const Words first = interleave<kBytes, 0>(a, b), second = interleave<kBytes, 1>(a, b);
    std::memcpy(to + row * to_step, &first, sizeof first);
    std::memcpy(to + (row + 1) * to_step, &second, sizeof second);
  };
  if constexpr (kSide == 1) {
    std::memcpy(to, from, kBytes);
  } else if constexpr (kSide == 2) {
    put(0, get(0), get(1));
  } else {
    const Words a = get(0), b = get(1), c = get(2), d = get(3);
    put(0, interleave<kBytes, 0>(a, c), interleave<kBytes, 0>(b, d));
    put(2, interleave<kBytes, 1>(a, c), interleave<kBytes, 1>(b, d));
  }
}

// No prefetcher follows strides this long, so the lines of later samples are asked for.
template <Index kBytes, bool kGathers>
void transpose(const AnyView& across, const AnyView& tile) {
  constexpr Index kAhead = 32;
  constexpr std::integral_constant<int, 16 / kBytes> kSquare;
  constexpr std::integral_constant<int, 1> kOne;
  const Index items = across.shape[0], length = length_of(across);
  const Index step = across.strides[1] * kBytes, pitch = tile.strides[0] * kBytes;
  const auto move = [=, outside = bytes_of(across), inside = bytes_of(tile)](auto side, Index item,
                                                                             Index t) {
    std::byte *spread = outside + item * kBytes + t * step,
              *packed = inside + item * pitch + t * kBytes;
    kGathers ? transpose_square<kBytes, side>(spread, step, packed, pitch)
             : transpose_square<kBytes, side>(packed, pitch, spread, step);
  };
  // Lines a power of two apart share one set, which must hold all that are in use.
  constexpr Index kAtOnce = 4;
  Index first = 0;
  for (; first + kAtOnce <= length; first += kAtOnce) {
    for (Index t = first + kAhead; t < std::min(first + kAhead + kAtOnce, length); ++t) {
      const std::byte* row = bytes_of(across) + t * step;
      for (Index byte = 0; byte < items * kBytes; byte += kLineBytes)
        __builtin_prefetch(row + byte);
      __builtin_prefetch(row + items * kBytes - 1);
    }
    Index item = 0;
    for (; item + kSquare <= items; item += kSquare) {
#pragma GCC unroll 4
      for (Index i = 0; i < kAtOnce; i += kSquare) move(kSquare, item, first + i);
    }
    for (; item < items; ++item) {
      for (Index i = 0; i < kAtOnce; ++i) move(kOne, item, first + i);
    }
  }
  for (; first < length; ++first) {
    for (Index item = 0; item < items; ++item) move(kOne, item, first);
  }
}

template <bool kGathers>
void transpose(const AnyView& across, const AnyView& tile) {
  const Index bytes = across.element_bytes;
  (bytes == 4   ? transpose<4, kGathers>
   : bytes == 8 ? transpose<8, kGathers>
                : transpose<16, kGathers>)(across, tile);
}

/// Works on `items` items from `first` on, by way of `memory`.
void run_tile(const Device& device, std::span<const AnyView> views, std::size_t input_count,
              Index first, Index items, std::byte* memory, FunctionRef<void(const Chunk&)> work,
              TileRows rows) {
  Accelerator* const gpu = device.backend().accelerator();
  Views given, seen;
  for (std::size_t i = 0; i < views.size(); ++i) {
    seen[i] = given[i] = items_of(views[i], first, items);
    if (!lies_across(views[i])) continue;
    seen[i].data = std::exchange(memory, memory + items * pitch_bytes(views[i]));
    seen[i].strides[0] = rows == TileRows::packed ? length_of(views[i])
                                                  : pitch_bytes(views[i]) / views[i].element_bytes;
    seen[i].strides[1] = 1;
    if (i >= input_count) continue;
    gpu ? gpu->rearrange(given[i], seen[i], device.stream()) : transpose<true>(given[i], seen[i]);
  }
  const auto all = std::span<const AnyView>(seen).first(views.size());
  work({device, all.first(input_count), all.subspan(input_count), first});
  for (std::size_t i = input_count; i < views.size(); ++i) {
    if (!lies_across(views[i])) continue;
    gpu ? gpu->rearrange(seen[i], given[i], device.stream()) : transpose<false>(given[i], seen[i]);
  }
}

}  // namespace

bool run_in_tiles(const Device& device, std::span<const AnyView> views, std::size_t input_count,
                  FunctionRef<void(const Chunk&)> work, TileRows rows) {
  const Index count = views.back().shape[0];
  Index item_bytes = 0, items_in_line = 1;
  for (const AnyView& view : views) {
    if (!lies_across(view)) continue;
    item_bytes += pitch_bytes(view);
    items_in_line = std::max(items_in_line, kLineBytes / view.element_bytes);
  }
  if (item_bytes == 0) return false;
  if (!device.memory().is_host()) {
    // Long items cannot fill a line, but reading each alone would be slower still.
    if (items_in_line * item_bytes > kGpuTileBytes) items_in_line = 1;
    const Index most = kGpuTileBytes / item_bytes / items_in_line * items_in_line;
    if (std::min(most, count) < kFewestItems) return false;
    const Index items =
        std::min(count, round_up(divide_up(count, divide_up(count, most)), items_in_line));
    const Block memory = device.backend().scratch(device, items * item_bytes);
    for (Index first = 0; first < count; first += items) {
      run_tile(device, views, input_count, first, items, memory.get(), work, rows);
    }
    return true;
  }
  const Index lines = std::clamp<Index>(kUsualTileBytes / item_bytes / items_in_line, 2, 16);
  const Index items = std::min({lines * items_in_line, kMostTileBytes / item_bytes, count});
  if (items < kFewestItems) return false;

  // With too few tiles to go round, the threads share each one's work.
  const Index tiles = divide_up(count, items);
  const bool is_shared = tiles < device.threads();
  const Device own = with_threads(device, is_shared ? device.threads() : 1);
  RangeQueue queue(is_shared ? 1 : device.threads(), tiles, 1);
  const auto take_tiles = [&] {
    const Block memory = device.backend().scratch(own, items * item_bytes);
    while (const std::optional<IndexRange> range = queue.take()) {
      for (Index first = range->begin * items; first < std::min(range->end * items, count);
           first += items) {
        run_tile(own, views, input_count, first, items, memory.get(), work, rows);
      }
    }
  };
  run_workers(queue.threads(), std::cref(take_tiles));
  return true;
}

}  // namespace lagwise::detail
