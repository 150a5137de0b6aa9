// What is worked out from the factor of one complex Hermitian matrix.
//
// A `Team` of threads runs each function, and all of them see the same values between its loops:
//   team.for_each(count, work)   calls work(i) for each i, in any order, with a barrier at each end
//   team.sum(count, term)        gives every thread the sum of term(i), in a fixed order
#pragma once

#include "core/cholesky/parts.hpp"

namespace lagwise::detail::hermitian {

/// The sum of l(i, k) conj(l(j, k)) over k < count.
template <class Sum, class Matrix>
LAGWISE_HOST_DEVICE Parts<Sum> row_product(const Matrix& l, Index i, Index j, Index count) {
  Parts<Sum> sum{0, 0};
  for (Index k = 0; k < count; ++k) {
    const auto a = l(i, k);
    const auto b = l(j, k);
    sum.re += Sum{a.re} * b.re + Sum{a.im} * b.im;
    sum.im += Sum{a.im} * b.re - Sum{a.re} * b.im;
  }
  return sum;
}

/// One of the matrices that a caller gave.
template <class T>
struct Given {
  LAGWISE_HOST_DEVICE Given(const SymmetricInput<std::complex<T>>& input, const MatrixBatch& batch,
                            Index m)
      : a(parts_of(batch.square(input.squares, m))),
        both_triangles(input.both_triangles),
        transposed(input.transposed) {}

  /// Element (i, j), for i >= j. A lone triangle's diagonal is real, unless it is not finite.
  LAGWISE_HOST_DEVICE Parts<T> below(Index i, Index j) const {
    if (i == j && !both_triangles) return {as_pivot(a(i, i)), 0};
    return conjugate(a(i, j), transposed);
  }

  /// The same element, as the other triangle has it.
  LAGWISE_HOST_DEVICE Parts<T> mirrored(Index i, Index j) const {
    return both_triangles ? conjugate(a(j, i)) : below(i, j);
  }

  View<const Parts<T>, 2> a;
  bool both_triangles;
  bool transposed;
};

/// Task t is column t % columns of matrix t / columns.
template <class Team, class T>
LAGWISE_HOST_DEVICE void solve(const Team& team, const Factors<std::complex<T>>& factors,
                               const View<const std::complex<T>, 3>& all_b,
                               const View<std::complex<T>, 3>& all_x, Index task) {
  const Index m = task / all_b.shape(2);
  const Index c = task % all_b.shape(2);
  const View<const Parts<T>, 2> l = parts_of(factors[m]);
  const View<const Parts<T>, 2> b = parts_of(factors.batch.sides(all_b, m));
  const View<Parts<T>, 2> x = parts_of(factors.batch.sides(all_x, m));
  const Index n = l.shape(0);
  const bool failed = factors.failed(m);
  team.for_each(n, [&](Index i) { x(i, c) = failed ? Parts<T>{0, 0} : b(i, c); });
  if (failed) return;

  // Finishes unknown j, and takes its share from the others of the rows first to first + count - 1.
  const auto eliminate = [&](Index j, Index first, Index count) {
    const Parts<T> known{x(j, c).re / l(j, j).re, x(j, c).im / l(j, j).re};
    team.for_each(count, [&](Index step) {
      const Index i = first + step;
      const Parts<T> weight = i > j ? l(i, j) : conjugate(l(j, i));
      x(i, c) = i == j ? known
                       : Parts<T>{x(i, c).re - (weight.re * known.re - weight.im * known.im),
                                  x(i, c).im - (weight.re * known.im + weight.im * known.re)};
    });
  };
  for (Index j = 0; j < n; ++j) eliminate(j, j, n - j);
  for (Index j = n - 1; j >= 0; --j) eliminate(j, 0, j + 1);
}

template <class Team, class T>
LAGWISE_HOST_DEVICE void logdet(const Team& team, const Factors<std::complex<T>>& factors,
                                T* results, Index m) {
  const View<const Parts<T>, 2> l = parts_of(factors[m]);
  const double sum = team.sum(l.shape(0), [&](Index i) { return std::log(double{l(i, i).re}); });
  team.for_each(1, [&](Index) { results[factors.batch.item(m)] = static_cast<T>(2 * sum); });
}

template <class Team, class T>
LAGWISE_HOST_DEVICE void residual(const Team& team, const Factors<std::complex<T>>& factors,
                                  const SymmetricInput<std::complex<T>>& input, T* results,
                                  Index m) {
  const Given<T> given(input, factors.batch, m);
  const View<const Parts<T>, 2> l = parts_of(factors[m]);
  const Index n = l.shape(0);
  const Strides<2> real_strides(2 * given.a.stride(0), 2 * given.a.stride(1));
  const double scale =
      residual_scale(View<const T, 2>::unchecked(&given.a(0, 0).re, l.shape(), real_strides));
  const auto row_sums = [&](Index i, bool with_products) {
    ResidualSums sums;
    for (Index j = 0; j <= i; ++j) {
      const Parts<double> product = row_product<double>(l, i, j, with_products ? j + 1 : 0);
      for (int side = 0; side < (i == j ? 1 : 2); ++side) {
        const Parts<T> element = side == 0 ? given.below(i, j) : given.mirrored(i, j);
        sums.add(element.re, product.re, scale);
        sums.add(element.im, product.im, scale);
      }
    }
    return sums;
  };
  const ResidualSums sums{team.sum(n, [&](Index i) { return row_sums(i, true).error; }),
                          team.sum(n, [&](Index i) { return row_sums(i, false).matrix; })};
  team.for_each(1, [&](Index) { results[factors.batch.item(m)] = sums.ratio<T>(n); });
}

}  // namespace lagwise::detail::hermitian
