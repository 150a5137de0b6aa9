// Arithmetic that is the same for real and complex elements, in code that a GPU runs.
#pragma once

#include "core/cholesky/rules.hpp"

namespace lagwise::detail {

/// A std::complex<T> that device code can use.
template <class T>
struct Parts {
  T re;
  T im;
};

template <class T, int Rank>
LAGWISE_HOST_DEVICE auto parts_of(const View<const std::complex<T>, Rank>& view) {
  return View<const Parts<T>, Rank>::unchecked(reinterpret_cast<const Parts<T>*>(view.data()),
                                               view.shape(), view.strides());
}

template <class T, int Rank>
LAGWISE_HOST_DEVICE auto parts_of(const View<std::complex<T>, Rank>& view) {
  return View<Parts<T>, Rank>::unchecked(reinterpret_cast<Parts<T>*>(view.data()), view.shape(),
                                         view.strides());
}

template <class T>
Factoring<Parts<T>> parts_of(const Factoring<std::complex<T>>& job) {
  const SymmetricInput<std::complex<T>>& input = job.input;
  return {job.batch,
          {parts_of(input.squares), input.both_triangles, input.transposed},
          parts_of(job.lower),
          job.status};
}

template <class T>
inline constexpr bool kHasParts = !std::is_floating_point_v<T>;

template <class T>
LAGWISE_HOST_DEVICE auto real_part(T z) {
  if constexpr (kHasParts<T>) {
    return z.re;
  } else {
    return z;
  }
}

template <class T>
using RealPart = decltype(real_part(T{}));

/// A diagonal element is real, unless it is not finite.
template <class T>
LAGWISE_HOST_DEVICE RealPart<T> as_pivot(T z) {
  if constexpr (kHasParts<T>) z.re += 0 * z.im;
  return real_part(z);
}

template <class T>
LAGWISE_HOST_DEVICE T conjugate(T z, bool wanted = true) {
  if constexpr (kHasParts<T>) z.im = wanted ? -z.im : z.im;
  return z;
}

template <class T>
LAGWISE_HOST_DEVICE T not_a_number() {
  T z{kNotANumber<RealPart<T>>};
  if constexpr (kHasParts<T>) z.im = z.re;
  return z;
}

/// sum += Sign a conj(b)
template <int Sign = 1, class T>
LAGWISE_HOST_DEVICE void add_product(T& sum, T a, T b) {
  if constexpr (kHasParts<T>) {
    add_product<Sign>(sum.re, a.re, b.re);
    add_product<Sign>(sum.re, a.im, b.im);
    add_product<Sign>(sum.im, a.im, b.re);
    add_product<-Sign>(sum.im, a.re, b.im);
  } else {
    sum = Sign > 0 ? sum + a * b : sum - a * b;
  }
}

template <class T>
LAGWISE_HOST_DEVICE Parts<T> operator-(Parts<T> a, Parts<T> b) {
  return {a.re - b.re, a.im - b.im};
}

template <class T>
LAGWISE_HOST_DEVICE Parts<T> operator*(Parts<T> z, T factor) {
  return {z.re * factor, z.im * factor};
}

template <class T>
LAGWISE_HOST_DEVICE bool differ(Parts<T> below, Parts<T> above, T row_slack, T column_slack) {
  return differ(below.re, above.re, row_slack, column_slack) ||
         differ(below.im, above.im, row_slack, column_slack);
}

template <class T>
LAGWISE_HOST_DEVICE Parts<T> mean_of(Parts<T> below, Parts<T> above) {
  return {mean_of(below.re, above.re), mean_of(below.im, above.im)};
}

}  // namespace lagwise::detail
