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
#include "cpu/complex_vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {

/// Sums are kept in registers for kPanel columns of kTileHeight vectors each.
inline constexpr int kPanel = 4;
inline constexpr int kTileHeight = HWY_MAX_BYTES == 64 || HWY_ARCH_ARM_A64 ? 4 : 2;

/// The factor of a panel's square on the diagonal.
template <class T>
struct PanelHead {
  T lower[kPanel][kPanel];
  T inverse[kPanel];
  /// Counted from 1 within the panel, or 0.
  int first_bad_pivot;

  HWY_INLINE void factor(const detail::ColumnMajor<T>& work, Index first) {
    first_bad_pivot = 0;
    unroll<kPanel>([&](auto c) LAGWISE_INLINE_LAMBDA {
      unroll<kPanel - c>([&](auto below) LAGWISE_INLINE_LAMBDA {
        constexpr int kRow = decltype(c)::value + decltype(below)::value;
        T rest = work(first + kRow, first + c);
        for (int k = 0; k < c; ++k) rest -= lower[kRow][k] * lower[c][k];
        if constexpr (below == 0) {
          if (!detail::is_good_pivot(rest) && first_bad_pivot == 0) first_bad_pivot = c + 1;
          lower[c][c] = hn::GetLane(hn::Sqrt(hn::Set(hn::CappedTag<T, 1>(), rest)));
          inverse[c] = 1 / lower[c][c];
        } else {
          lower[kRow][c] = rest * inverse[c];
        }
      });
    });
  }
};

/// Finishes Height vectors of rows in one panel. Lanes above the diagonal hold junk, which stays in
/// its own row.
template <class T, int Height>
HWY_NOINLINE void factor_tile(const detail::ColumnMajor<T> work, Index row, Index column,
                              PanelHead<T>& head) {
  const Tag<T> tag;
  Vec<T> sums[kPanel][Height];
  const auto place = [&](int c, int r) { return &work(row + r * kLanes<T>, column + c); };
  const auto for_each_sum = [](auto visit) LAGWISE_INLINE_LAMBDA {
    unroll<kPanel * Height>([&](int i) LAGWISE_INLINE_LAMBDA { visit(i / Height, i % Height); });
  };
  const auto store = [&](int c, int r)
                         LAGWISE_INLINE_LAMBDA { hn::Store(sums[c][r], tag, place(c, r)); };

  for_each_sum([&](int c, int r)
                   LAGWISE_INLINE_LAMBDA { sums[c][r] = hn::Load(tag, place(c, r)); });
  for (const T* earlier = work.data; earlier != &work(0, column); earlier += work.pitch) {
    for_each_sum([&](int c, int r) LAGWISE_INLINE_LAMBDA {
      const Vec<T> rows = hn::Load(tag, earlier + row + r * kLanes<T>);
      sums[c][r] = hn::NegMulAdd(rows, splat(earlier[column + c]), sums[c][r]);
    });
  }
  const bool holds_head = row <= column;
  if (holds_head) {
    for_each_sum(store);
    head.factor(work, column);
  }
  for_each_sum([&](int c, int r) LAGWISE_INLINE_LAMBDA {
    unroll<kPanel>([&](int k) LAGWISE_INLINE_LAMBDA {
      if (k < c) sums[c][r] = hn::NegMulAdd(sums[k][r], splat(head.lower[c][k]), sums[c][r]);
    });
    sums[c][r] = hn::Mul(sums[c][r], splat(head.inverse[c]));
  });
  for_each_sum(store);
  if (!holds_head) return;
  for (int c = 0; c < kPanel; ++c) work(column + c, column + c) = head.lower[c][c];
}

/// A band of rows is finished at a time, so it stays in the first cache while the rest streams by.
template <class T>
CholeskyStatus factor_one(const detail::ColumnMajor<T>& work, Index order) {
  constexpr Index kBand = kTileHeight * kLanes<T>;
  const Index rows = detail::round_up(order, std::max(kLanes<T>, kPanel));
  std::vector<PanelHead<T>> heads(rows / kPanel);
  for (Index band = 0; band < rows; band += kBand) {
    const Index end = std::min(band + kBand, rows);
    for (Index column = 0; column < std::min(end, order); column += kPanel) {
      const Index row = std::max(band, column / kLanes<T> * kLanes<T>);
      PanelHead<T>& head = heads[column / kPanel];
      unroll<kTileHeight>([&](auto i) LAGWISE_INLINE_LAMBDA {
        if (end - row == (i + 1) * kLanes<T>) factor_tile<T, i + 1>(work, row, column, head);
      });
      const Index failed = column + head.first_bad_pivot;
      if (head.first_bad_pivot > 0 && failed <= order) return static_cast<CholeskyStatus>(failed);
    }
  }
  return 0;
}

/// Turns a vector for each row of b into one of x. `lower(i, k)` gives a vector.
template <class T, class Lower>
HWY_INLINE void substitute(Lower lower, Index order, T* x) {
  const Tag<T> tag;
  const auto load = [&](Index i) LAGWISE_INLINE_LAMBDA { return hn::Load(tag, x + i * kLanes<T>); };
  for (Index i = 0; i < order; ++i) {
    Vec<T> sums[4] = {load(i), splat(T{0}), splat(T{0}), splat(T{0})};
    Index k = 0;
    for (; k + 4 <= i; k += 4) {
      unroll<4>([&](int s) LAGWISE_INLINE_LAMBDA {
        sums[s] = hn::NegMulAdd(lower(i, k + s), load(k + s), sums[s]);
      });
    }
    Vec<T> rest = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
    for (; k < i; ++k) rest = hn::NegMulAdd(lower(i, k), load(k), rest);
    hn::Store(hn::Div(rest, lower(i, i)), tag, x + i * kLanes<T>);
  }
  for (Index i = order - 1; i >= 0; --i) {
    const Vec<T> solved = hn::Div(load(i), lower(i, i));
    hn::Store(solved, tag, x + i * kLanes<T>);
    for (Index k = 0; k < i; ++k) {
      hn::Store(hn::NegMulAdd(lower(i, k), solved, load(k)), tag, x + k * kLanes<T>);
    }
  }
}

template <class T>
void solve_one(const View<const T, 2>& lower, const View<const T, 2>& b, const View<T, 2>& x) {
  const Index order = b.shape(0);
  const Scratch scratch(order * HWY_MAX_BYTES);
  T* work = scratch.as<T>();
  for (Index first = 0; first < b.shape(1); first += kLanes<T>) {
    const Index width = std::min<Index>(kLanes<T>, b.shape(1) - first);
    for (Index i = 0; i < order; ++i) {
      hn::Store(splat(T{0}), Tag<T>(), work + i * kLanes<T>);
      for (Index c = 0; c < width; ++c) work[i * kLanes<T> + c] = b(i, first + c);
    }
    substitute([lower](Index i, Index k) LAGWISE_INLINE_LAMBDA { return splat(lower(i, k)); },
               order, work);
    for (Index i = 0; i < order; ++i) {
      for (Index c = 0; c < width; ++c) x(i, first + c) = work[i * kLanes<T> + c];
    }
  }
}

template <class T>
void multiply_back(const detail::ColumnMajor<T>& work, Index order, Index column, T* product) {
  const Tag<T> tag;
  for (Index row = column / kLanes<T> * kLanes<T>; row < order; row += kLanes<T>) {
    Vec<T> sums[4] = {splat(T{0}), splat(T{0}), splat(T{0}), splat(T{0})};
    for (Index first = 0; first <= column; first += 4) {
      unroll<4>([&](int s) LAGWISE_INLINE_LAMBDA {
        const Index k = first + s;
        if (k > column) return;
        sums[s] = hn::MulAdd(hn::Load(tag, &work(row, k)), splat(work(column, k)), sums[s]);
      });
    }
    hn::StoreU(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])), tag, product + row);
  }
}

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
