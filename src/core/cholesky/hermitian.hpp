// Cholesky for one complex Hermitian matrix, shared by the CPU and the GPU.
//
// The real kernels could factor the matrix of blocks [[re, -im], [im, re]], but rounding spoils
// the block form of its factor by eps times the condition number. So this is complex arithmetic.
//
// A `Team` of threads runs each function, and all of them see the same values between its loops:
//   team.for_each(count, work)   calls work(i) for each i, in any order, with a barrier at each end
//   team.sum(count, term)        gives every thread the sum of term(i), in a fixed order
#pragma once

#include "core/cholesky/rules.hpp"

namespace lagwise::detail::hermitian {

/// A std::complex<T> that device code can use.
template <class T>
struct Parts {
  T re;
  T im;
};

template <class T>
LAGWISE_HOST_DEVICE View<const Parts<T>, 2> parts_of(const View<const std::complex<T>, 2>& view) {
  return View<const Parts<T>, 2>::unchecked(reinterpret_cast<const Parts<T>*>(view.data()),
                                            view.shape(), view.strides());
}

template <class T>
LAGWISE_HOST_DEVICE View<Parts<T>, 2> parts_of(const View<std::complex<T>, 2>& view) {
  return View<Parts<T>, 2>::unchecked(reinterpret_cast<Parts<T>*>(view.data()), view.shape(),
                                      view.strides());
}

template <class T>
LAGWISE_HOST_DEVICE Parts<T> conjugate(Parts<T> z) {
  return {z.re, -z.im};
}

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
    if (i == j && !both_triangles) return {a(i, i).re + 0 * a(i, i).im, 0};
    return transposed ? conjugate(a(i, j)) : a(i, j);
  }

  /// The same element, as the other triangle has it.
  LAGWISE_HOST_DEVICE Parts<T> mirrored(Index i, Index j) const {
    return both_triangles ? conjugate(a(j, i)) : below(i, j);
  }

  LAGWISE_HOST_DEVICE bool row_differs(Index i) const {
    const T row_slack = symmetry_slack(a(i, i).re);
    for (Index j = 0; j <= i; ++j) {
      const T slack = symmetry_slack(a(j, j).re);
      if (differ(a(i, j).re, a(j, i).re, row_slack, slack)) return true;
      if (differ(a(i, j).im, -a(j, i).im, row_slack, slack)) return true;
    }
    return false;
  }

  View<const Parts<T>, 2> a;
  bool both_triangles;
  bool transposed;
};

/// Factors a lower triangle in place, but leaves the squares of the diagonal.
template <class Team, class T>
LAGWISE_HOST_DEVICE CholeskyStatus factor_columns(const Team& team, const View<Parts<T>, 2>& l) {
  const Index n = l.shape(0);
  for (Index j = 0; j < n; ++j) {
    team.for_each(n - j, [&](Index step) {
      const Parts<T> sum = row_product<T>(l, j + step, j, j);
      l(j + step, j).re -= sum.re;
      l(j + step, j).im -= sum.im;
    });
    const Parts<T> pivot = l(j, j);
    if (!is_good_pivot(pivot.re + 0 * pivot.im)) return static_cast<CholeskyStatus>(j + 1);
    const T root = std::sqrt(pivot.re);
    team.for_each(n - j - 1, [&](Index step) {
      l(j + 1 + step, j).re /= root;
      l(j + 1 + step, j).im /= root;
    });
  }
  return 0;
}

template <class Team, class T>
LAGWISE_HOST_DEVICE void factor(const Team& team, const Factoring<std::complex<T>>& job, Index m) {
  const Given<T> given(job.input, job.batch, m);
  const View<Parts<T>, 2> l = parts_of(job.batch.square(job.lower, m));
  const Index n = l.shape(0);
  const bool refused =
      given.both_triangles && team.sum(n, [&](Index i) { return given.row_differs(i); }) > 0;
  // The factor may be the input's memory, so one thread has both elements of a mirrored pair.
  team.for_each(n, [&](Index i) {
    for (Index j = 0; j <= i; ++j) {
      const Parts<T> below = given.below(i, j);
      const Parts<T> above = given.mirrored(i, j);
      l(j, i) = {0, 0};
      l(i, j) = {mean_of(below.re, above.re), mean_of(below.im, above.im)};
    }
  });
  const CholeskyStatus status = refused ? kNotSymmetric : factor_columns(team, l);
  team.for_each(n, [&](Index i) {
    if (i == 0) job.status[job.batch.item(m)] = status;
    l(i, i) = {std::sqrt(l(i, i).re), 0};
    for (Index j = 0; status != 0 && j <= i; ++j) l(i, j) = {kNotANumber<T>, kNotANumber<T>};
  });
}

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
