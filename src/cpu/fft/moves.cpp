// Moves between lines and the lanes of a buffer of points.
#include "cpu/highway.hpp"

#include <algorithm>
#include <type_traits>

#include "cpu/fft/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fft/moves.cpp"
#include <hwy/foreach_target.h>

#include "cpu/fft/interleaved-inl.hpp"
#include "cpu/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

using fft::Lines;
using fft::Slot;

/// put(j, column j) for the square whose row i is get(i).
template <class T, class Get, class Put>
HWY_INLINE void transpose_square(Get get, Put put) {
  constexpr int kSide = kLanes<T>;
  constexpr int kFours = (kSide + 3) / 4;
  constexpr int kBlock = kSide / kBlocksPerVector;
  Vec<T> rows[4 * kFours];
  unroll<kFours>([&](int four) LAGWISE_INLINE_LAMBDA {
    Vec<T>* row = rows + 4 * four;
    unroll<4>([&](int i) LAGWISE_INLINE_LAMBDA {
      row[i] = i < kSide ? get(4 * four + i) : hn::Zero(Tag<T>());
    });
    transpose_within_blocks(row[0], row[1], row[2], row[3]);
  });
  unroll<kFours>([&](int i) LAGWISE_INLINE_LAMBDA {
    if constexpr (kBlocksPerVector == 4) {
      transpose_blocks(rows[i], rows[i + kBlock], rows[i + 2 * kBlock], rows[i + 3 * kBlock]);
    } else if constexpr (kBlocksPerVector == 2) {
      transpose_blocks(rows[i], rows[i + kBlock], rows[i + kFours], rows[i + kFours + kBlock]);
    }
  });
  unroll<kSide>([&](int j) LAGWISE_INLINE_LAMBDA { put(j, rows[j]); });
}

/// Calls f(count), and with a constant if that fills a vector, so the common case has no tests.
template <class T, class F>
HWY_INLINE void with_lanes(Index count, F f) {
  if (count >= kLanes<T>) return f(Index{kLanes<T>});
  f(count);
}

/// Calls f(first value, values, lines) for each square of the lines, likewise with constants. The
/// last square overlaps the one before it.
template <class T, class F>
HWY_INLINE void for_each_square(Index values, Index lines, F f) {
  constexpr Index kSide = kLanes<T>;
  if (values < kSide) return f(0, values, lines);
  with_lanes<T>(lines, [&](Index count) LAGWISE_INLINE_LAMBDA {
    for (Index first = 0; first < values; first += kSide) {
      f(std::min(first, values - kSide), kSide, count);
    }
  });
}

template <class T>
void gather_lines(const Lines<const T>& source, std::span<const Slot> all_slots, T* buffer) {
  const Tag<T> tag;
  const Lines<const T> lines = source;  // a copy, which the stores cannot alias
  const Slot* slots = all_slots.data();
  const Index values = lines.values();
  if (lines.side_by_side() && lines.parts == 2) {
    with_lanes<T>(lines.count, [&](Index count) LAGWISE_INLINE_LAMBDA {
      for (Index i = 0; i < lines.length; ++i) {
        const Cx<T> point = load_interleaved(count, lines.data + i * lines.step);
        hn::Store(point.re, tag, buffer + slots[2 * i]);
        hn::Store(point.im, tag, buffer + slots[2 * i + 1]);
      }
    });
  } else if (lines.side_by_side()) {
    with_lanes<T>(lines.count, [&](Index count) LAGWISE_INLINE_LAMBDA {
      for (Index i = 0; i < values; ++i) {
        hn::Store(load_up_to(count, lines.data + i * lines.step), tag, buffer + slots[i]);
      }
    });
  } else if (lines.contiguous() && lines.count == 1) {
    for (Index i = 0; i < values; ++i) hn::Store(splat(lines.data[i]), tag, buffer + slots[i]);
  } else if (lines.contiguous()) {
    for_each_square<T>(
        values, lines.count, [&](Index first, Index width, Index count) LAGWISE_INLINE_LAMBDA {
          transpose_square<T>(
              [&](int i) LAGWISE_INLINE_LAMBDA {
                return i < count ? load_up_to(width, lines.line(i) + first) : hn::Zero(tag);
              },
              [&](int j, Vec<T> column) LAGWISE_INLINE_LAMBDA {
                if (j < width) hn::Store(column, tag, buffer + slots[first + j]);
              });
        });
  } else {
    for (Index i = 0; i < values; ++i) {
      const T* from = lines.data + (lines.parts == 2 ? i / 2 * lines.step + i % 2 : i * lines.step);
      T* to = buffer + slots[i];
      hn::Store(hn::Zero(tag), tag, to);
      for (Index lane = 0; lane < lines.count; ++lane) to[lane] = from[lane * lines.pitch];
    }
  }
  for (const Slot slot : all_slots.subspan(values)) hn::Store(hn::Zero(tag), tag, buffer + slot);
}

template <class T>
void scatter_lines(const T* buffer, const Slot* slots, T scale, const Lines<T>& target) {
  const Tag<T> tag;
  const Lines<T> lines = target;
  const Index values = lines.values();
  const auto value = [&](Index i) LAGWISE_INLINE_LAMBDA {
    return hn::Mul(hn::Load(tag, buffer + slots[i]), splat(scale));
  };
  if (lines.side_by_side() && lines.parts == 2) {
    with_lanes<T>(lines.count, [&](Index count) LAGWISE_INLINE_LAMBDA {
      for (Index i = 0; i < lines.length; ++i) {
        store_interleaved<T>(count, {value(2 * i), value(2 * i + 1)}, lines.data + i * lines.step);
      }
    });
  } else if (lines.side_by_side()) {
    with_lanes<T>(lines.count, [&](Index count) LAGWISE_INLINE_LAMBDA {
      for (Index i = 0; i < values; ++i) store_up_to(count, value(i), lines.data + i * lines.step);
    });
  } else if (lines.contiguous() && lines.count == 1) {
    for (Index i = 0; i < values; ++i) lines.data[i] = buffer[slots[i]] * scale;
  } else if (lines.contiguous()) {
    for_each_square<T>(
        values, lines.count, [&](Index first, Index width, Index count) LAGWISE_INLINE_LAMBDA {
          transpose_square<T>(
              [&](int j)
                  LAGWISE_INLINE_LAMBDA { return j < width ? value(first + j) : hn::Zero(tag); },
              [&](int i, Vec<T> row) LAGWISE_INLINE_LAMBDA {
                if (i < count) store_up_to(width, row, lines.line(i) + first);
              });
        });
  } else {
    for (Index i = 0; i < values; ++i) {
      T* to = lines.data + (lines.parts == 2 ? i / 2 * lines.step + i % 2 : i * lines.step);
      const T* from = buffer + slots[i];
      for (Index lane = 0; lane < lines.count; ++lane) to[lane * lines.pitch] = from[lane] * scale;
    }
  }
}

/// Calls f(address, group, element) in the order of the memory. No processor follows steps so long
/// by itself.
template <class T, class F>
HWY_INLINE void for_each_group(const Lines<T> lines, F f) {
  constexpr Index kAhead = 8;
  constexpr Index kLanesOfGroup = kLanes<std::remove_const_t<T>>;
  for (Index i = 0; i < lines.length; ++i) {
    T* row = lines.data + i * lines.step;
    const Index ahead = i + kAhead < lines.length ? kAhead * lines.step : 0;
    for (Index group = 0; group < lines.count / kLanesOfGroup; ++group) {
      T* address = row + group * kLanesOfGroup * lines.parts;
      LAGWISE_PREFETCH_TO_L2(address + ahead);
      f(address, group, i);
    }
  }
}

template <class T>
void gather_groups(const Lines<const T>& lines, std::span<const Slot> slots, T* buffers,
                   Index pitch) {
  const Tag<T> tag;
  if (lines.parts == 2) {
    for_each_group(lines, [=](const T* from, Index group, Index i) LAGWISE_INLINE_LAMBDA {
      const Cx<T> point = load_interleaved(kLanes<T>, from);
      hn::Store(point.re, tag, buffers + group * pitch + slots[2 * i]);
      hn::Store(point.im, tag, buffers + group * pitch + slots[2 * i + 1]);
    });
  } else {
    for_each_group(lines, [=](const T* from, Index group, Index i) LAGWISE_INLINE_LAMBDA {
      hn::Store(hn::LoadU(tag, from), tag, buffers + group * pitch + slots[i]);
    });
  }
  for (Index group = 0; group < lines.count / kLanes<T>; ++group) {
    for (const Slot slot : slots.subspan(lines.values())) {
      hn::Store(hn::Zero(tag), tag, buffers + group * pitch + slot);
    }
  }
}

template <class T>
void scatter_groups(const T* buffers, Index pitch, const Slot* slots, T scale,
                    const Lines<T>& lines) {
  const auto value = [=](Index group, Index i) LAGWISE_INLINE_LAMBDA {
    return hn::Mul(hn::Load(Tag<T>(), buffers + group * pitch + slots[i]), splat(scale));
  };
  if (lines.parts == 2) {
    for_each_group(lines, [=](T* to, Index group, Index i) LAGWISE_INLINE_LAMBDA {
      store_interleaved<T>(kLanes<T>, {value(group, 2 * i), value(group, 2 * i + 1)}, to);
    });
  } else {
    for_each_group(lines, [=](T* to, Index group, Index i)
                              LAGWISE_INLINE_LAMBDA { hn::StoreU(value(group, i), Tag<T>(), to); });
  }
}

/// Reverses the first `count` lanes, and keeps the others.
template <class T>
HWY_INLINE auto reversal(Index count) {
  const hn::RebindToSigned<Tag<T>> tag;
  const auto lanes = hn::Iota(tag, 0);
  const auto last = hn::Set(tag, static_cast<hwy::MakeSigned<T>>(count - 1));
  return hn::IndicesFromVec(Tag<T>(),
                            hn::IfThenElse(hn::Gt(lanes, last), lanes, hn::Sub(last, lanes)));
}

template <class T>
void gather_mirrored(const Lines<const T>& source, const Slot* slots, T* buffer) {
  const Tag<T> tag;
  const Lines<const T> lines = source;
  const auto order = reversal<T>(lines.count);
  with_lanes<T>(lines.count, [&](Index count) LAGWISE_INLINE_LAMBDA {
    for (Index i = 0; i < lines.length; ++i) {
      const Cx<T> point = load_interleaved(count, lines.line(count - 1) + i * lines.step);
      hn::Store(hn::TableLookupLanes(point.re, order), tag, buffer + slots[2 * i]);
      hn::Store(hn::Neg(hn::TableLookupLanes(point.im, order)), tag, buffer + slots[2 * i + 1]);
    }
  });
}

template <class T>
void scatter_mirrored(const T* buffer, const Slot* slots, T scale, const Lines<T>& target) {
  const Lines<T> lines = target;
  const auto order = reversal<T>(lines.count);
  const auto value = [&](Index i, T factor) LAGWISE_INLINE_LAMBDA {
    return hn::Mul(hn::TableLookupLanes(hn::Load(Tag<T>(), buffer + slots[i]), order),
                   splat(factor));
  };
  with_lanes<T>(lines.count, [&](Index count) LAGWISE_INLINE_LAMBDA {
    for (Index i = 0; i < lines.length; ++i) {
      store_interleaved<T>(count, {value(2 * i, scale), value(2 * i + 1, -scale)},
                           lines.line(count - 1) + i * lines.step);
    }
  });
}

template <class T>
void turn_points(const T* buffer, std::span<const Slot> slots, const T* lane_twiddles,
                 const std::complex<T>* twiddles, T* to, Index pitch) {
  const Tag<T> tag;
  for (std::size_t first = 0; first < slots.size(); first += kLanes<T>, to += pitch) {
    Vec<T> imaginary[kLanes<T>];
    transpose_square<T>(
        [&](int i) LAGWISE_INLINE_LAMBDA {
          const std::size_t k = first + i;
          const Cx<T> twiddle = times(load_cx(lane_twiddles + k * kCx<T>), splat_cx(twiddles[k]));
          const Cx<T> point = times(load_cx(buffer + slots[k]), twiddle);
          imaginary[i] = point.im;
          return point.re;
        },
        [&](int l, Vec<T> re) LAGWISE_INLINE_LAMBDA { hn::Store(re, tag, to + l * kCx<T>); });
    transpose_square<T>([&](int i) LAGWISE_INLINE_LAMBDA { return imaginary[i]; },
                        [&](int l, Vec<T> im) LAGWISE_INLINE_LAMBDA {
                          hn::Store(im, tag, to + l * kCx<T> + kLanes<T>);
                        });
  }
}

template <class T>
fft::MoveKernels<T> fft_moves() {
  return {kLanes<T>,         gather_lines<T>,    scatter_lines<T>,    gather_groups<T>,
          scatter_groups<T>, gather_mirrored<T>, scatter_mirrored<T>, turn_points<T>};
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu::fft {

template <class T>
MoveKernels<T> move_kernels(InstructionSet set) {
  return LAGWISE_FOR_INSTRUCTION_SET(set, fft_moves<T>)();
}

template MoveKernels<float> move_kernels(InstructionSet);
template MoveKernels<double> move_kernels(InstructionSet);

}  // namespace lagwise::cpu::fft
#endif
