// Moves matrices between any strides and column-major order, a square of lanes at a time.
#include "cpu/highway.hpp"

#if defined(LAGWISE_CPU_CHOLESKY_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAGWISE_CPU_CHOLESKY_TILES_INL
#undef LAGWISE_CPU_CHOLESKY_TILES_INL
#else
#define LAGWISE_CPU_CHOLESKY_TILES_INL
#endif

#include <algorithm>

#include "cpu/cholesky/kernels.hpp"
#include "cpu/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {

template <class T>
struct Tile {
  Vec<T> vectors[kLanes<T>];

  HWY_INLINE Vec<T>& operator[](int i) { return vectors[i]; }

  HWY_INLINE void transpose() {
    constexpr int kPerBlock = 16 / sizeof(T);
    Vec<T>* v = vectors;
    if constexpr (kLanes<T> == 2) {
      Vec<T> unused[2] = {v[0], v[1]};
      transpose_within_blocks(v[0], v[1], unused[0], unused[1]);
    } else {
      unroll<kLanes<T> / 4>([&](int i) LAGWISE_INLINE_LAMBDA {
        transpose_within_blocks(v[4 * i], v[4 * i + 1], v[4 * i + 2], v[4 * i + 3]);
      });
    }
    if constexpr (kBlocksPerVector == 4) {
      unroll<kPerBlock>([&](int i) LAGWISE_INLINE_LAMBDA {
        transpose_blocks(v[i], v[kPerBlock + i], v[2 * kPerBlock + i], v[3 * kPerBlock + i]);
      });
    } else if constexpr (kBlocksPerVector == 2) {
      unroll<kPerBlock / 2>([&](int i) LAGWISE_INLINE_LAMBDA {
        transpose_blocks(v[2 * i], v[kPerBlock + 2 * i], v[2 * i + 1], v[kPerBlock + 2 * i + 1]);
      });
    }
  }
};

template <class T>
bool has_unit_stride(const View<T, 2>& view) {
  return view.stride(0) == 1 || view.stride(1) == 1;
}

/// The columns of the tile that starts at `corner`. One of the steps is 1.
template <class T>
HWY_INLINE Tile<T> load_columns(const T* corner, Index row_step, Index column_step) {
  const Index step = row_step == 1 ? column_step : row_step;
  Tile<T> tile;
  unroll<kLanes<T>>(
      [&](int i) LAGWISE_INLINE_LAMBDA { tile[i] = hn::LoadU(Tag<T>(), corner + i * step); });
  if (row_step != 1) tile.transpose();
  return tile;
}

template <class T>
HWY_INLINE void store_columns(Tile<T> tile, T* corner, Index row_step, Index column_step) {
  const Index step = row_step == 1 ? column_step : row_step;
  if (row_step != 1) tile.transpose();
  unroll<kLanes<T>>(
      [&](int i) LAGWISE_INLINE_LAMBDA { hn::StoreU(tile[i], Tag<T>(), corner + i * step); });
}

/// `mean_of` for vectors. `excess` becomes positive in the lanes where the two `differ`.
template <class T>
HWY_INLINE Vec<T> merge_triangles(Vec<T> below, Vec<T> above, Vec<T> allowed, Vec<T>& excess) {
  const Vec<T> gap = hn::Abs(hn::Sub(below, above));
  excess = hn::IfThenElse(hn::Gt(gap, allowed), gap, excess);
  const Vec<T> half = splat(T{0.5});
  return hn::MulAdd(half, below, hn::Mul(half, above));
}

/// Visits the whole tiles on and below the diagonal in squares that stay in cache, although either
/// a tile or its mirror image lies across the memory. Returns the first row that is left.
template <class T, class Visit>
HWY_INLINE Index for_each_tile(detail::IndexRange rows, Visit visit) {
  constexpr Index kBand = CholeskyKernels<T>::kBandRows;
  const Index end = rows.end / kLanes<T> * kLanes<T>;
  for (Index band = rows.begin; band < end; band += kBand) {
    for (Index left = 0; left <= band; left += kBand) {
      for (Index i = band; i < std::min(band + kBand, end); i += kLanes<T>) {
        for (Index j = left; j < left + kBand && j <= i; j += kLanes<T>) visit(i, j);
      }
    }
  }
  return end;
}

template <class T>
bool gather(const Gathering<T>& gathering, detail::IndexRange rows) {
  const View<const T, 2> from = gathering.from;
  const detail::ColumnMajor<T> to = gathering.to;
  const T* slack = gathering.slack;
  Vec<T> excess = splat(T{0});
  if (has_unit_stride(from)) {
    rows.begin = for_each_tile<T>(rows, [&](Index i, Index j) LAGWISE_INLINE_LAMBDA {
      Tile<T> tile = load_columns(&from(i, j), from.stride(0), from.stride(1));
      if (slack) {
        Tile<T> mirror = load_columns(&from(j, i), from.stride(1), from.stride(0));
        const Vec<T> row_slack = hn::LoadU(Tag<T>(), slack + i);
        unroll<kLanes<T>>([&](int c) LAGWISE_INLINE_LAMBDA {
          const Vec<T> allowed = hn::Mul(row_slack, splat(slack[j + c]));
          tile[c] = merge_triangles<T>(tile[c], mirror[c], allowed, excess);
        });
      }
      store_columns(tile, &to(i, j), 1, to.pitch);
    });
  }
  bool symmetric = hn::AllTrue(Tag<T>(), hn::Eq(excess, splat(T{0})));
  for (Index i = rows.begin; i < rows.end; ++i) {
    for (Index j = 0; j <= i; ++j) {
      if (slack && detail::differ(from(i, j), from(j, i), slack[i], slack[j])) symmetric = false;
      to(i, j) = slack ? detail::mean_of(from(i, j), from(j, i)) : from(i, j);
    }
  }
  return symmetric;
}

template <class T>
void scatter(const detail::ColumnMajor<T>& source, const View<T, 2>& target,
             detail::IndexRange rows) {
  const detail::ColumnMajor<T> from = source;
  const View<T, 2> to = target;
  if (has_unit_stride(to)) {
    const Index step = to.stride(0) == 1 ? to.stride(1) : to.stride(0);
    rows.begin = for_each_tile<T>(rows, [&](Index i, Index j) LAGWISE_INLINE_LAMBDA {
      Tile<T> tile = load_columns(&from(i, j), 1, from.pitch);
      if (i == j) {
        unroll<kLanes<T>>([&](int c) LAGWISE_INLINE_LAMBDA {
          tile[c] = hn::IfThenZeroElse(hn::FirstN(Tag<T>(), c), tile[c]);
        });
      } else {
        for (int c = 0; c < kLanes<T>; ++c) hn::StoreU(splat(T{0}), Tag<T>(), &to(j, i) + c * step);
      }
      store_columns(tile, &to(i, j), to.stride(0), to.stride(1));
    });
  }
  for (Index i = rows.begin; i < rows.end; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const T value = from(i, j);
      to(j, i) = 0;
      to(i, j) = value;
    }
  }
}

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
