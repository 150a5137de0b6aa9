// The index arithmetic of the padding kernel. It needs no CUDA, so that it is tested without a GPU.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "core/integers.hpp"
#include "core/pad.hpp"
#include "core/views/copy_layout.hpp"
#include "cuda/divisor.hpp"

namespace lagwise::cuda {

/// The widest load, up to 16 bytes, that every run of the copy and of the constant allows.
inline Index word_bytes_of(const detail::Padding& padding, const detail::CopyLayout& layout) {
  Index bits = 16 | layout.run_bytes | reinterpret_cast<std::intptr_t>(padding.source.data) |
               reinterpret_cast<std::intptr_t>(padding.target.data);
  if (padding.fill == Fill::constant) bits |= padding.target.element_bytes;
  for (const auto& axis : layout.axes) bits |= axis.from_step | axis.to_step;
  return bits & -bits;
}

/// Whether every position and offset, in words, leaves room in 32 bits.
inline bool fits_32_bits(const detail::CopyLayout& layout, Index word_bytes) {
  Index reach = layout.run_bytes;
  for (const auto& axis : layout.axes) {
    reach += (axis.extent - 1) * std::max(std::abs(axis.from_step), std::abs(axis.to_step));
    if (axis.extent >= Index{1} << 28) return false;
  }
  return reach / word_bytes < Index{1} << 30;
}

/// Whether the outermost axis, usually the batch, can be cut into that many like parts.
inline bool can_fold(const detail::CopyLayout& layout, int folds) {
  if (layout.rank == 0) return false;
  const detail::CopyLayout::Axis& outermost = layout.axes[layout.rank - 1];
  return !outermost.padded() && outermost.extent >= 4 * folds;
}

/// The target as a grid of words, numbered in row-major order.
///
/// Finding a word's place takes longer than moving it. So the grid may be one of several folds of
/// the outermost axis, in which the same places differ by fixed steps.
template <class Integer>
struct PadGrid {
  struct Axis {
    Divisor<Integer> extent;
    Integer from_extent = 1;
    Integer before = 0;
    Integer from_step = 0;
    Integer to_step = 0;
  };

  /// Offsets in words. What is not `inside` is filled with zeros or the constant.
  struct Offsets {
    Integer from;
    Integer to;
    bool inside;
  };

  PadGrid(const detail::CopyLayout& layout, Index word_bytes, Fill how, int folds) : fill(how) {
    const auto add = [&](const detail::CopyLayout::Axis& axis) {
      words *= static_cast<Integer>(axis.extent);
      axes[rank++] = {Divisor<Integer>(axis.extent), static_cast<Integer>(axis.from_extent),
                      static_cast<Integer>(axis.before),
                      static_cast<Integer>(axis.from_step / word_bytes),
                      static_cast<Integer>(axis.to_step / word_bytes)};
    };
    const Index run = layout.run_bytes / word_bytes;
    if (run > 1 || layout.rank == 0) add({run, run, 0, word_bytes, word_bytes});
    std::for_each(layout.axes, layout.axes + layout.rank, add);
    all_words = words;
    if (folds > 1) fold_outermost(folds);
  }

  void fold_outermost(int folds) {
    constexpr Index kAlignedItems = 32;  // so that the stores of every fold start on a sector
    const Axis& outermost = axes[rank - 1];
    const Integer extent = outermost.extent.value;
    Index items = detail::divide_up(extent, folds);
    if (items >= 8 * kAlignedItems) items = detail::round_up(items, kAlignedItems);
    words = static_cast<Integer>(all_words / extent * items);
    fold_from_step = static_cast<Integer>(items * outermost.from_step);
    fold_to_step = static_cast<Integer>(items * outermost.to_step);
  }

  /// The last folds may be short.
  LAGWISE_HOST_DEVICE bool has(Integer word, int fold) const {
    return word < words && (fold == 0 || word + fold * words < all_words);
  }

  /// The places of the words `first`, `first + spacing` and so on, each at most the last word.
  /// Several are found together so that each axis is fetched once for all of them.
  template <bool Repeats, int Count>
  LAGWISE_HOST_DEVICE void locate(Integer first, Integer spacing, Offsets (&places)[Count]) const {
    Integer rest[Count];
    for (int i = 0; i < Count; ++i) {
      rest[i] = first + i * spacing < words ? first + i * spacing : words - 1;
      places[i] = {0, 0, true};
    }
    for (int a = 0; a + 1 < rank; ++a) {
      const Axis axis = axes[a];
      for (int i = 0; i < Count; ++i) {
        const Integer outer = axis.extent.quotient_of(rest[i]);
        advance<Repeats>(places[i], axis, rest[i] - outer * axis.extent.value);
        rest[i] = outer;
      }
    }
    const Axis outermost = axes[rank - 1];
    for (int i = 0; i < Count; ++i) advance<Repeats>(places[i], outermost, rest[i]);
  }

  template <bool Repeats>
  LAGWISE_HOST_DEVICE void advance(Offsets& place, const Axis& axis, Integer position) const {
    using Unsigned = std::make_unsigned_t<Integer>;
    place.to += position * axis.to_step;
    position -= axis.before;
    if constexpr (Repeats) {
      position = detail::source_position(fill, position, axis.from_extent);
    } else {
      place.inside &= static_cast<Unsigned>(position) < static_cast<Unsigned>(axis.from_extent);
    }
    place.from += position * axis.from_step;
  }

  Fill fill;
  int rank = 0;
  Integer words = 1;
  Integer all_words = 1;
  Integer fold_from_step = 0;
  Integer fold_to_step = 0;
  /// The innermost comes first. The words of one run may add an axis.
  Axis axes[kMaxRank + 1];
};

}  // namespace lagwise::cuda
