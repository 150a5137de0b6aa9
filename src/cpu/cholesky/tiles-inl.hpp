// Moves matrices between any strides and column-major order, a square of lanes at a time.
#include "cpu/highway.hpp"

#if defined(LAGWISE_CPU_CHOLESKY_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAGWISE_CPU_CHOLESKY_TILES_INL
#undef LAGWISE_CPU_CHOLESKY_TILES_INL
#else
#define LAGWISE_CPU_CHOLESKY_TILES_INL
#endif

#include <algorithm>
#include <type_traits>

#include "cpu/cholesky/kernels.hpp"
#include "cpu/cholesky/numbers-inl.hpp"
#include "cpu/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {

template <class T>
struct Tile {
  Pack<T> vectors[kLanes<T>];

  HWY_INLINE Pack<T>& operator[](int i) { return vectors[i]; }

  HWY_INLINE void transpose() {
    constexpr int kPerBlock = 16 / sizeof(T);
    // A complex float moves as one double. There are always four vectors or more to move.
    using Moved = std::conditional_t<sizeof(T) == 4, float, double>;
    Vec<Moved> v[std::max(kLanes<T>, 4)];
    unroll<std::max(kLanes<T>, 4)>([&](int i) LAGWISE_INLINE_LAMBDA {
      v[i] = hn::BitCast(Tag<Moved>(), vectors[i % kLanes<T>]);
    });
    if constexpr (kPerBlock > 1) {
      unroll<(kLanes<T> + 3) / 4>([&](int i) LAGWISE_INLINE_LAMBDA {
        transpose_within_blocks(v[4 * i], v[4 * i + 1], v[4 * i + 2], v[4 * i + 3]);
      });
    }
    if constexpr (kBlocksPerVector == 4) {
      unroll<kPerBlock>([&](int i) LAGWISE_INLINE_LAMBDA {
        transpose_blocks(v[i], v[kPerBlock + i], v[2 * kPerBlock + i], v[3 * kPerBlock + i]);
      });
    } else if constexpr (kPerBlock == 1) {
      transpose_blocks(v[0], v[1], v[2], v[3]);
    } else if constexpr (kBlocksPerVector == 2) {
      unroll<kPerBlock / 2>([&](int i) LAGWISE_INLINE_LAMBDA {
        transpose_blocks(v[2 * i], v[kPerBlock + 2 * i], v[2 * i + 1], v[kPerBlock + 2 * i + 1]);
      });
    }
    unroll<kLanes<T>>(
        [&](int i) LAGWISE_INLINE_LAMBDA { vectors[i] = hn::BitCast(Tag<RealOf<T>>(), v[i]); });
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
  unroll<kLanes<T>>([&](int i)
                        LAGWISE_INLINE_LAMBDA { tile[i] = Numbers<T>::load(corner + i * step); });
  if (row_step != 1) tile.transpose();
  return tile;
}

template <class T>
HWY_INLINE void store_columns(Tile<T> tile, T* corner, Index row_step, Index column_step) {
  const Index step = row_step == 1 ? column_step : row_step;
  if (row_step != 1) tile.transpose();
  unroll<kLanes<T>>([&](int i)
                        LAGWISE_INLINE_LAMBDA { Numbers<T>::store(tile[i], corner + i * step); });
}

/// Visits the whole tiles on and below the diagonal in squares that stay in cache, although either
/// a tile or its mirror image lies across the memory. Returns the first row that is left.
template <class T, class Visit>
HWY_INLINE Index for_each_tile(detail::IndexRange rows, detail::IndexRange columns, Visit visit) {
  const Index end = rows.end / kLanes<T> * kLanes<T>;
  for (Index band = rows.begin; band < end; band += kBandRows) {
    for (Index left = columns.begin; left <= band && left < columns.end; left += kBandRows) {
      for (Index i = band; i < std::min(band + kBandRows, end); i += kLanes<T>) {
        for (Index j = left; j < left + kBandRows && j <= i; j += kLanes<T>) visit(i, j);
      }
    }
  }
  return end;
}

template <class T>
bool gather(const Gathering<T>& gathering, detail::IndexRange rows, detail::IndexRange columns) {
  using N = Numbers<T>;
  using One = Numbers<T, 1>;
  const View<const T, 2> from = gathering.from;
  const detail::ColumnMajor<T> to = gathering.to;
  const T* slack = gathering.slack;
  const bool conjugates = kIsComplex<T> && gathering.conjugates;
  Pack<T> excess = N::all(0);
  Index row = rows.begin;
  if (has_unit_stride(from)) {
    row = for_each_tile<T>(rows, columns, [&](Index i, Index j) LAGWISE_INLINE_LAMBDA {
      Tile<T> tile = load_columns(&from(i, j), from.stride(0), from.stride(1));
      if (slack) {
        Tile<T> mirror = load_columns(&from(j, i), from.stride(1), from.stride(0));
        const Pack<T> row_slack = N::load(slack + i);
        unroll<kLanes<T>>([&](int c) LAGWISE_INLINE_LAMBDA {
          const Pack<T> allowed = hn::Mul(row_slack, N::spread(slack[j + c]).re);
          tile[c] = N::merge_triangles(tile[c], mirror[c], allowed, excess);
        });
      } else if (conjugates) {
        unroll<kLanes<T>>([&](int c) LAGWISE_INLINE_LAMBDA { tile[c] = N::conjugate(tile[c]); });
      }
      store_columns(tile, &to(i, j), 1, to.pitch);
    });
  }
  typename One::V last_excess = One::all(0);
  for (Index i = row; i < rows.end; ++i) {
    for (Index j = columns.begin; j <= std::min(i, columns.end - 1); ++j) {
      typename One::V value = One::load(&from(i, j));
      if (slack) {
        const auto allowed = hn::Mul(One::load(slack + i), One::load(slack + j));
        value = One::merge_triangles(value, One::load(&from(j, i)), allowed, last_excess);
      }
      One::store(conjugates ? One::conjugate(value) : value, &to(i, j));
    }
  }
  for (Index i = rows.begin; kIsComplex<T> && i < std::min(rows.end, columns.end); ++i) {
    One::store(One::as_diagonal(One::load(&to(i, i))), &to(i, i));
  }
  return N::all_zero(excess) && One::all_zero(last_excess);
}

template <class T>
void scatter(const detail::ColumnMajor<T>& source, const View<T, 2>& target,
             detail::IndexRange rows) {
  using N = Numbers<T>;
  const detail::ColumnMajor<T> from = source;
  const View<T, 2> to = target;
  if (has_unit_stride(to)) {
    const Index step = to.stride(0) == 1 ? to.stride(1) : to.stride(0);
    rows.begin = for_each_tile<T>(rows, {0, rows.end}, [&](Index i, Index j) LAGWISE_INLINE_LAMBDA {
      Tile<T> tile = load_columns(&from(i, j), 1, from.pitch);
      if (i == j) {
        unroll<kLanes<T>>([&](int c) LAGWISE_INLINE_LAMBDA {
          tile[c] = hn::IfThenZeroElse(hn::FirstN(typename N::D(), c * N::kParts), tile[c]);
        });
      } else {
        for (int c = 0; c < kLanes<T>; ++c) N::store(N::all(0), &to(j, i) + c * step);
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
