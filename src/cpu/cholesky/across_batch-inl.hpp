// Small matrices, one in each lane. Lanes never meet, so no matrix can affect another's bits.
#include "cpu/highway.hpp"

#if defined(LAGWISE_CPU_CHOLESKY_ACROSS_BATCH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAGWISE_CPU_CHOLESKY_ACROSS_BATCH_INL
#undef LAGWISE_CPU_CHOLESKY_ACROSS_BATCH_INL
#else
#define LAGWISE_CPU_CHOLESKY_ACROSS_BATCH_INL
#endif

#include "cpu/cholesky/group-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {

/// Leaves the symmetric part in the lower triangle. Lanes that are not symmetric come out positive.
template <class T>
Pack<T> symmetrize(const Group<T>& group, Lookahead& lookahead) {
  using N = Numbers<T>;
  T* slack = group.at(group.spare());
  Pack<T> excess = N::all(0);
  for (Index i = 0; i < group.order(); ++i) {
    lookahead.fetch((i + 1) * HWY_MAX_BYTES / kCacheLineBytes / 2);
    T* below = group.row(i);
    const T* above = below + group.mirror() * kLanes<T>;
    const Pack<T> diagonal = element(below, i);
    const Pack<T> row_slack = hn::Sqrt(
        hn::Mul(N::all(detail::kSymmetryTolerance<RealOf<T>>), hn::Abs(N::spread(diagonal).re)));
    set_element(slack, i, row_slack);
    const auto merge = [&](Index j, Pack<T> mirrored) LAGWISE_INLINE_LAMBDA {
      const Pack<T> allowed = hn::Mul(row_slack, element(slack, j));
      set_element(below, j, N::merge_triangles(element(below, j), mirrored, allowed, excess));
    };
    for (Index j = 0; j < i; ++j) merge(j, element(above, j));
    if constexpr (kIsComplex<T>) merge(i, diagonal);
  }
  return excess;
}

/// Makes the diagonal real, and undoes the conjugation of a transposed triangle.
template <class T>
void make_hermitian(const Group<T>& group, bool conjugates) {
  for (Index i = 0; i < group.order(); ++i) {
    T* row = group.row(i);
    for (Index j = 0; conjugates && j < i; ++j) {
      set_element(row, j, Numbers<T>::conjugate(element(row, j)));
    }
    set_element(row, i, Numbers<T>::as_diagonal(element(row, i)));
  }
}

/// Finishes Height rows of one panel: its square on the diagonal, or rows below that.
template <class T, int Height, bool Diagonal>
HWY_INLINE void factor_rows(const Group<T>& group, Index row, Index column) {
  using N = Numbers<T>;
  T* inverse = group.at(group.spare() + column);
  T* own[Height];
  const T* head[kPanel];
  unroll<Height>([&](int r) LAGWISE_INLINE_LAMBDA { own[r] = group.row(row + r); });
  unroll<kPanel>([&](int c) LAGWISE_INLINE_LAMBDA { head[c] = group.row(column + c); });
  const auto for_each_sum = [](auto visit) LAGWISE_INLINE_LAMBDA {
    unroll<kPanel * Height>([&](int i) LAGWISE_INLINE_LAMBDA {
      if (!Diagonal || i / Height <= i % Height) visit(i / Height, i % Height);
    });
  };

  Pack<T> sums[kPanel][Height];
  for_each_sum([&](int c, int r)
                   LAGWISE_INLINE_LAMBDA { sums[c][r] = element(own[r], column + c); });
  for (Index k = 0; k < column; ++k) {
    for_each_sum([&](int c, int r) LAGWISE_INLINE_LAMBDA {
      sums[c][r] = N::minus_product(sums[c][r], element(own[r], k), N::spread(element(head[c], k)));
    });
  }
  for_each_sum([&](int c, int r) LAGWISE_INLINE_LAMBDA {
    Pack<T>& sum = sums[c][r];
    unroll<kPanel>([&](int k) LAGWISE_INLINE_LAMBDA {
      if (k >= c) return;
      if constexpr (Diagonal) {
        sum = N::minus_product(sum, sums[k][r], N::spread(sums[k][c]));
      } else {
        sum = N::minus_product(sum, sums[k][r], N::spread(element(head[c], column + k)));
      }
    });
    if (Diagonal && r == c) {
      const Pack<T> root = hn::Sqrt(N::spread(sum).re);
      set_element(inverse, c, hn::Div(N::all(1), root));
      sum = N::real_part(root);
    } else {
      sum = hn::Mul(sum, element(inverse, c));
    }
    set_element(own[r], column + c, sum);
  });
}

template <class T>
HWY_NOINLINE void factor_group(const Group<T>& group, Lookahead& lookahead) {
  // The tiles of a triangle fetch most of the next group, and the symmetry check the rest.
  constexpr Index kLinesPerTile = kPanel * kPanel * HWY_MAX_BYTES / kCacheLineBytes * 3 / 2;
  for (Index row = 0; row < group.order(); row += kPanel) {
    for (Index column = 0; column < row; column += kPanel) {
      lookahead.fetch(kLinesPerTile);
      for (Index part = 0; part < kPanel; part += kTileHeight) {
        factor_rows<T, kTileHeight, false>(group, row + part, column);
      }
    }
    lookahead.fetch(kLinesPerTile);
    factor_rows<T, kPanel, true>(group, row, row);
  }
}

/// The root of a bad pivot is zero, infinite or NaN.
template <class T>
bool has_good_pivots(const Group<T>& group) {
  using N = Numbers<T>;
  auto good = hn::Eq(N::all(0), N::all(0));
  for (Index i = 0; i < group.order(); ++i) {
    const Pack<T> root = N::spread(element(group.row(i), i)).re;
    good = hn::And(good, hn::And(hn::Gt(root, N::all(0)),
                                 hn::Le(root, N::all(std::numeric_limits<RealOf<T>>::max()))));
  }
  return hn::AllTrue(typename N::D(), good);
}

template <class T>
CholeskyStatus settle_lane(const Group<T>& group, int lane, bool symmetric) {
  CholeskyStatus status = symmetric ? 0 : kNotSymmetric;
  for (int i = 0; i < group.order() && status == 0; ++i) {
    if (!detail::is_good_pivot(std::real(group.row(i)[i * kLanes<T> + lane]))) status = i + 1;
  }
  if (status == 0) return 0;
  for (Index i = 0; i < packed_row(group.order()); ++i) group.at(i)[lane] = failed_element<T>();
  return status;
}

template <class T>
void factor_across(const detail::Factoring<T>& job, detail::IndexRange range) {
  using N = Numbers<T>;
  const Group<T> group(job.batch.order_of(range.begin));
  const Porter<const T> in(group, job.batch, job.input.squares, range);
  const Porter<T> out(group, job.batch, job.lower, range);
  for (Index first = range.begin; first < range.end; first += kLanes<T>) {
    Lookahead lookahead(in.bytes_of(first + kLanes<T>), out.bytes_of(first + kLanes<T>));
    in.carry(first);
    const Pack<T> excess = job.input.both_triangles ? symmetrize(group, lookahead) : N::all(0);
    if constexpr (kIsComplex<T>) make_hermitian(group, job.input.transposed);
    factor_group(group, lookahead);

    CholeskyStatus status[kLanes<T>] = {};
    if (!has_good_pivots(group) || !N::all_zero(excess)) {
      T gaps[kLanes<T>];
      N::store(excess, gaps);
      for (int lane = 0; lane < kLanes<T>; ++lane) {
        status[lane] = settle_lane(group, lane, gaps[lane] == T{0});
      }
    }
    for (Index i = first; i < std::min(first + kLanes<T>, range.end); ++i) {
      job.status[job.batch.item(i)] = status[i - first];
    }
    out.carry(first);
  }
}

template <class T>
void solve_across(const detail::Factors<T>& factors, const View<const T, 3>& b, const View<T, 3>& x,
                  detail::IndexRange range) {
  const Group<T> group(factors.batch.order_of(range.begin));
  const Porter<const T> in(group, factors.batch, factors.lower, range);
  const Index order = group.order();
  T* work = group.at(group.spare());
  std::fill_n(work, order * kLanes<T>, T{0});
  const auto lower = [vectors = group.at(0)](Index i, Index k) LAGWISE_INLINE_LAMBDA {
    return Numbers<T>::spread(element(vectors, packed_row(i) + k));
  };
  for (Index first = range.begin; first < range.end; first += kLanes<T>) {
    in.carry(first);
    const Index width = std::min<Index>(kLanes<T>, range.end - first);
    for (Index column = 0; column < b.shape(2); ++column) {
      for (Index lane = 0; lane < width; ++lane) {
        const View<const T, 2> from = factors.batch.sides(b, first + lane);
        for (Index i = 0; i < order; ++i) work[i * kLanes<T> + lane] = from(i, column);
      }
      substitute(lower, order, work);
      for (Index lane = 0; lane < width; ++lane) {
        const View<T, 2> to = factors.batch.sides(x, first + lane);
        const bool failed = factors.failed(first + lane);
        for (Index i = 0; i < order; ++i)
          to(i, column) = failed ? T{0} : work[i * kLanes<T> + lane];
      }
    }
  }
}

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
