// Vector loops over a tile: into and out of scratch memory, and the direct sums.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/image/tile_routines.cpp"
#include <hwy/foreach_target.h>

#include <cmath>

#include "cpu/correlation/streaming-inl.hpp"
#include "cpu/image/vector_code.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

using detail::IndexRange;

// Moves the lanes [begin, end) of a vector from or to `first` on, and touches no other memory.
// Stores begin at lane 0.
#if HWY_MEM_OPS_MIGHT_FAULT
template <class T>
class PartialVector {
 public:
  PartialVector(Index begin, Index end) : begin_(begin), end_(end) {}

  HWY_INLINE Vec<T> load(const T* first) const {
    const Vec<T> lane = hn::Iota(Tag<T>(), 0);
    Vec<T> values = splat<T>(0);
    for (Index i = begin_; i < end_; ++i) {
      values = hn::IfThenElse(hn::Eq(lane, splat<T>(i)), splat(first[i - begin_]), values);
    }
    return values;
  }
  HWY_INLINE void store(Vec<T> values, T* first) const {
    HWY_ALIGN T lanes[kLanes<T>];
    hn::Store(values, Tag<T>(), lanes);
    unroll<kLanes<T> - 1>([&](int i) LAGWISE_INLINE_LAMBDA {
      if (i < end_) first[i] = lanes[i];
    });
  }

 private:
  Index begin_;
  Index end_;
};
#else
template <class T>
class PartialVector {
 public:
  HWY_INLINE PartialVector(Index begin, Index end)
      : mask_(hn::AndNot(hn::FirstN(Tag<T>(), begin), hn::FirstN(Tag<T>(), end))),
        skipped_bytes_(begin * sizeof(T)) {}

  HWY_INLINE Vec<T> load(const T* first) const {
    const std::uintptr_t lane_0 = reinterpret_cast<std::uintptr_t>(first) - skipped_bytes_;
    return hn::MaskedLoad(mask_, Tag<T>(), reinterpret_cast<const T*>(lane_0));
  }
  HWY_INLINE void store(Vec<T> values, T* first) const {
    hn::BlendedStore(values, mask_, Tag<T>(), first);
  }

 private:
  hn::Mask<Tag<T>> mask_;
  std::uintptr_t skipped_bytes_;
};
#endif

template <class T>
T load(const Patch<const T>& shared_from, T gain, const Tile<T>& shared_to, IndexRange rows,
       Index vectors) {
  constexpr Tag<T> d;
  constexpr Index kWidth = kLanes<T>;
  const Patch<const T> from = shared_from;
  const Tile<T> to = shared_to;
  const auto [begin, end] = from.columns;
  // A row is zero vectors, a partial head, whole vectors, a partial tail and zero vectors.
  const Index head = std::min(-begin & (kWidth - 1), end - begin);
  const Index whole = (end - begin - head) / kWidth;
  const Index tail = (end - begin - head) % kWidth;
  const PartialVector<T> head_lanes(begin % kWidth, begin % kWidth + head);
  const PartialVector<T> tail_lanes(0, tail);

  const Vec<T> gains = splat(gain);
  Vec<T> peaks = hn::Zero(d);
  for (Index row = rows.begin; row < rows.end; ++row) {
    T* next = to.row(row, kWidth);
    const T* row_end = next + vectors * to.vector_step;
    if (row >= from.rows.begin && row < from.rows.end) {
      Vec<T> row_peaks = hn::Zero(d);
      const auto put = [&](Vec<T> pixels) LAGWISE_INLINE_LAMBDA {
        row_peaks = hn::Max(hn::Abs(pixels), row_peaks);
        hn::Store(hn::Mul(pixels, gains), d, next);
        next += to.vector_step;
      };
      const T* pixels = from.pixels + (row - from.rows.begin) * from.pitch;
      for (Index v = 0; v < begin / kWidth; ++v, next += to.vector_step) {
        hn::Store(hn::Zero(d), d, next);
      }
      if (head > 0) put(head_lanes.load(pixels));
      pixels += head;
      for (Index v = 0; v < whole; ++v, pixels += kWidth) put(in_register(hn::LoadU(d, pixels)));
      if (tail > 0) put(tail_lanes.load(pixels));
      peaks = hn::Max(row_peaks, peaks);
    }
    for (; next < row_end; next += to.vector_step) hn::Store(hn::Zero(d), d, next);
  }
  return hn::GetLane(hn::MaxOfLanes(d, peaks));
}

template <class T>
void store(const Tile<T>& shared_from, Gain<T> gain, const Patch<T>& shared_to) {
  constexpr Index kWidth = kLanes<T>;
  const Tile<T> from = shared_from;
  const Patch<T> to = shared_to;
  const Index whole = to.columns.end / kWidth;
  const Index tail = to.columns.end % kWidth;
  const PartialVector<T> tail_lanes(0, tail);
  for (Index row = to.rows.begin; row < to.rows.end; ++row) {
    const T* next = from.row(row, kWidth);
    T* pixels = to.pixels + (row - to.rows.begin) * to.pitch;
    for (Index v = 0; v < whole; ++v, next += from.vector_step, pixels += kWidth) {
      hn::StoreU(gained(next, gain), Tag<T>(), pixels);
    }
    if (tail > 0) tail_lanes.store(gained(next, gain), pixels);
  }
}

constexpr int kSlideRows = kRegisters == 32 ? 6 : 4;

// Each vector that is loaded meets a whole column of taps, in different rows of results.
template <class T, int TapRows>
HWY_INLINE void add_tap_column(const T* window, Index pitch, const T* taps, Index tap_pitch,
                               Vec<T>* totals) {
  Vec<T> column[TapRows];
  Vec<T> parts[kSlideRows];
  unroll<TapRows>([&](int i) LAGWISE_INLINE_LAMBDA { column[i] = splat(taps[i * tap_pitch]); });
  unroll<kSlideRows + TapRows - 1>([&]<int Row>(Int<Row>) LAGWISE_INLINE_LAMBDA {
    const Vec<T> pixels = in_register(hn::LoadU(Tag<T>(), window));
    window += pitch;
    unroll<TapRows>([&]<int I>(Int<I>) LAGWISE_INLINE_LAMBDA {
      if constexpr (Row >= I && Row - I < kSlideRows) {
        Vec<T>& part = parts[Row - I];
        if constexpr (I == 0) {
          part = hn::Mul(column[I], pixels);
        } else {
          part = hn::MulAdd(column[I], pixels, part);
        }
        if constexpr (I == TapRows - 1) totals[Row - I] = hn::Add(totals[Row - I], part);
      }
    });
  });
}

template <class T>
HWY_INLINE void add_piece(const Slide<T>& piece, Index at, Vec<T> term) {
  constexpr Tag<T> d;
  if (piece.first) {
    hn::Store(term, d, piece.sums + at);
    if (piece.errors != nullptr) hn::Store(hn::Zero(d), d, piece.errors + at);
    return;
  }
  const Vec<T> sum = hn::Load(d, piece.sums + at);
  const Vec<T> corrected = hn::Add(term, hn::Load(d, piece.errors + at));
  const Vec<T> next = hn::Add(sum, corrected);
  hn::Store(hn::Sub(corrected, hn::Sub(next, sum)), d, piece.errors + at);
  hn::Store(next, d, piece.sums + at);
}

template <class T, int TapRows>
void slide(const Slide<T>& shared_piece, Walk& shared_source, Walk& shared_target) {
  const Slide<T> piece = shared_piece;
  Walk source = shared_source;
  Walk target = shared_target;
  for (Index row = 0; row < piece.rows; row += kSlideRows) {
    for (Index column = 0; column < piece.vectors * kLanes<T>; column += kLanes<T>) {
      Vec<T> totals[kSlideRows];
      unroll<kSlideRows>([&](int r) LAGWISE_INLINE_LAMBDA { totals[r] = splat<T>(0); });
      const T* window = piece.window + row * piece.window_pitch + column;
      for (Index j = 0; j < piece.tap_columns; ++j) {
        add_tap_column<T, TapRows>(window + j, piece.window_pitch, piece.taps + j, piece.tap_pitch,
                                   totals);
      }
      unroll<kSlideRows>([&](int r) LAGWISE_INLINE_LAMBDA {
        add_piece(piece, (row + r) * piece.sum_pitch + column, totals[r]);
      });
      unroll<slide_steps(kSlideRows, HWY_MAX_BYTES)>([&](int) LAGWISE_INLINE_LAMBDA {
        source.step();
        target.step();
      });
    }
  }
  shared_source = source;
  shared_target = target;
}

template <class T>
TileRoutines<T> list_tile_routines() {
  TileRoutines<T> routines{kSlideRows, load<T>, store<T>};
  unroll<kLongestPiece>([&]<int I>(Int<I>)
                            LAGWISE_INLINE_LAMBDA { routines.slide[I + 1] = slide<T, I + 1>; });
  return routines;
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {

template <class T>
TileRoutines<T> tile_routines(InstructionSet set) {
  return LAGWISE_FOR_INSTRUCTION_SET(set, list_tile_routines<T>)();
}

template TileRoutines<float> tile_routines(InstructionSet);
template TileRoutines<double> tile_routines(InstructionSet);

}  // namespace lagwise::cpu
#endif
