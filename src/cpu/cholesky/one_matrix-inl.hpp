// One matrix at a time, of an order that stays in cache.
#include "cpu/highway.hpp"

#if defined(LAGWISE_CPU_CHOLESKY_ONE_MATRIX_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAGWISE_CPU_CHOLESKY_ONE_MATRIX_INL
#undef LAGWISE_CPU_CHOLESKY_ONE_MATRIX_INL
#else
#define LAGWISE_CPU_CHOLESKY_ONE_MATRIX_INL
#endif

#include <algorithm>
#include <vector>

#include "cpu/aligned_buffer.hpp"
#include "cpu/cholesky/kernels.hpp"
#include "cpu/cholesky/numbers-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {

/// Sums are kept in registers for kPanel columns of kTileHeight vectors each.
inline constexpr int kPanel = 4;
inline constexpr int kTileHeight = HWY_MAX_BYTES == 64 || HWY_ARCH_ARM_A64 ? 4 : 2;

/// The factor of a panel's square on the diagonal.
template <class T>
struct PanelHead {
  T lower[kPanel][kPanel];
  RealOf<T> inverse[kPanel];
  /// Counted from 1 within the panel, or 0.
  int first_bad_pivot;

  HWY_INLINE void factor(const detail::ColumnMajor<T>& work, Index first) {
    using One = Numbers<T, 1>;
    typename One::V found[kPanel][kPanel];
    first_bad_pivot = 0;
    unroll<kPanel>([&](auto c) LAGWISE_INLINE_LAMBDA {
      typename One::V scale = One::all(1);
      unroll<kPanel - c>([&](auto below) LAGWISE_INLINE_LAMBDA {
        constexpr int kRow = decltype(c)::value + decltype(below)::value;
        typename One::V rest = One::load(&work(first + kRow, first + c));
        unroll<c>([&](int k) LAGWISE_INLINE_LAMBDA {
          rest = One::minus_product(rest, found[kRow][k], One::spread(found[c][k]));
        });
        if constexpr (below == 0) {
          const bool is_good = detail::is_good_pivot(hn::GetLane(rest));
          if (!is_good && first_bad_pivot == 0) first_bad_pivot = c + 1;
          const typename One::V root = hn::Sqrt(One::spread(rest).re);
          scale = hn::Div(scale, root);
          inverse[c] = hn::GetLane(scale);
          found[c][c] = One::real_part(root);
        } else {
          found[kRow][c] = hn::Mul(rest, scale);
        }
        One::store(found[kRow][c], &lower[kRow][c]);
      });
    });
  }
};

/// Finishes Height vectors of rows in one panel. Lanes above the diagonal hold junk, which stays in
/// its own row.
template <class T, int Height>
HWY_NOINLINE void factor_tile(const detail::ColumnMajor<T> work, Index row, Index column,
                              PanelHead<T>& head) {
  using N = Numbers<T>;
  Pack<T> sums[kPanel][Height];
  const auto place = [&](int c, int r) { return &work(row + r * kLanes<T>, column + c); };
  const auto for_each_sum = [](auto visit) LAGWISE_INLINE_LAMBDA {
    unroll<kPanel * Height>([&](int i) LAGWISE_INLINE_LAMBDA { visit(i / Height, i % Height); });
  };
  const auto store = [&](int c, int r) LAGWISE_INLINE_LAMBDA { N::store(sums[c][r], place(c, r)); };

  for_each_sum([&](int c, int r) LAGWISE_INLINE_LAMBDA { sums[c][r] = N::load(place(c, r)); });
  for (const T* earlier = work.data; earlier != &work(0, column); earlier += work.pitch) {
    for_each_sum([&](int c, int r) LAGWISE_INLINE_LAMBDA {
      const Pack<T> rows = N::load(earlier + row + r * kLanes<T>);
      sums[c][r] = N::minus_product(sums[c][r], rows, N::spread(earlier[column + c]));
    });
  }
  const bool holds_head = row <= column;
  if (holds_head) {
    for_each_sum(store);
    head.factor(work, column);
  }
  for_each_sum([&](int c, int r) LAGWISE_INLINE_LAMBDA {
    unroll<kPanel>([&](int k) LAGWISE_INLINE_LAMBDA {
      if (k < c) sums[c][r] = N::minus_product(sums[c][r], sums[k][r], N::spread(head.lower[c][k]));
    });
    sums[c][r] = hn::Mul(sums[c][r], N::all(head.inverse[c]));
  });
  for_each_sum(store);
  if (!holds_head) return;
  for (int c = 0; c < kPanel; ++c) work(column + c, column + c) = head.lower[c][c];
}

/// A band of rows is finished at a time, so it stays in the first cache while the rest streams by.
template <class T>
CholeskyStatus factor_one(const detail::ColumnMajor<T>& work, Index order) {
  constexpr int kHeight = std::max(kTileHeight, kPanel / kLanes<T>);
  constexpr Index kBand = kHeight * kLanes<T>;
  const Index rows = detail::round_up(order, std::max(kLanes<T>, kPanel));
  std::vector<PanelHead<T>> heads(rows / kPanel);
  for (Index band = 0; band < rows; band += kBand) {
    const Index end = std::min(band + kBand, rows);
    for (Index column = 0; column < std::min(end, order); column += kPanel) {
      const Index row = std::max(band, column / kLanes<T> * kLanes<T>);
      PanelHead<T>& head = heads[column / kPanel];
      unroll<kHeight>([&](auto i) LAGWISE_INLINE_LAMBDA {
        if (end - row == (i + 1) * kLanes<T>) factor_tile<T, i + 1>(work, row, column, head);
      });
      const Index failed = column + head.first_bad_pivot;
      if (head.first_bad_pivot > 0 && failed <= order) return static_cast<CholeskyStatus>(failed);
    }
  }
  return 0;
}

/// Turns a vector for each row of b into one of x. `lower(i, k)` gives a `Spread`.
template <class T, class Lower>
HWY_INLINE void substitute(Lower lower, Index order, T* x) {
  using N = Numbers<T>;
  const auto load = [&](Index i) LAGWISE_INLINE_LAMBDA { return N::load(x + i * kLanes<T>); };
  const auto minus_term = [&](Pack<T> sum, Index i, Index k) LAGWISE_INLINE_LAMBDA {
    return N::template minus_product<false>(sum, load(k), lower(i, k));
  };
  for (Index i = 0; i < order; ++i) {
    Pack<T> sums[4] = {load(i), N::all(0), N::all(0), N::all(0)};
    Index k = 0;
    for (; k + 4 <= i; k += 4) {
      unroll<4>([&](int s) LAGWISE_INLINE_LAMBDA { sums[s] = minus_term(sums[s], i, k + s); });
    }
    Pack<T> rest = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
    for (; k < i; ++k) rest = minus_term(rest, i, k);
    N::store(hn::Div(rest, lower(i, i).re), x + i * kLanes<T>);
  }
  for (Index i = order - 1; i >= 0; --i) {
    const Pack<T> solved = hn::Div(load(i), lower(i, i).re);
    N::store(solved, x + i * kLanes<T>);
    for (Index k = 0; k < i; ++k) {
      N::store(N::minus_product(load(k), solved, lower(i, k)), x + k * kLanes<T>);
    }
  }
}

template <class T>
void solve_one(const View<const T, 2>& lower, const View<const T, 2>& b, const View<T, 2>& x) {
  using N = Numbers<T>;
  const Index order = b.shape(0);
  const Scratch scratch(order * HWY_MAX_BYTES);
  T* work = scratch.as<T>();
  for (Index first = 0; first < b.shape(1); first += kLanes<T>) {
    const Index width = std::min<Index>(kLanes<T>, b.shape(1) - first);
    for (Index i = 0; i < order; ++i) {
      N::store(N::all(0), work + i * kLanes<T>);
      for (Index c = 0; c < width; ++c) work[i * kLanes<T> + c] = b(i, first + c);
    }
    substitute([lower](Index i, Index k) LAGWISE_INLINE_LAMBDA { return N::spread(lower(i, k)); },
               order, work);
    for (Index i = 0; i < order; ++i) {
      for (Index c = 0; c < width; ++c) x(i, first + c) = work[i * kLanes<T> + c];
    }
  }
}

template <class T>
void multiply_back(const detail::ColumnMajor<T>& work, Index order, Index column, T* product) {
  using N = Numbers<T>;
  for (Index row = column / kLanes<T> * kLanes<T>; row < order; row += kLanes<T>) {
    Pack<T> sums[4] = {N::all(0), N::all(0), N::all(0), N::all(0)};
    for (Index first = 0; first <= column; first += 4) {
      unroll<4>([&](int s) LAGWISE_INLINE_LAMBDA {
        const Index k = first + s;
        if (k > column) return;
        sums[s] = N::minus_product(sums[s], N::load(&work(row, k)), N::spread(work(column, k)));
      });
    }
    N::store(hn::Neg(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]))), product + row);
  }
}

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
