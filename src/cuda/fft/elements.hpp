// What the kernels around cuFFT do to one element. This header needs no CUDA, so the host can
// test it.
#pragma once

#include "lagwise/operand.hpp"

namespace lagwise::cuda {

/// A complex number that a GPU loads at once.
template <class T>
struct alignas(2 * sizeof(T)) Pair {
  T re, im;
};

/// Real or complex elements with the axes (item, row, column), and zeros past its ends.
template <class T>
class Grid {
 public:
  explicit Grid(const detail::AnyView& view)
      : elements_(view.as<T, 3>()), real_(view.element_bytes == sizeof(T)) {}

  LAGWISE_HOST_DEVICE const Shape<3>& shape() const { return elements_.shape(); }

  LAGWISE_HOST_DEVICE Pair<T> get(const Shape<3>& at) const {
    if (at[1] >= shape()[1] || at[2] >= shape()[2]) return {0, 0};
    if (real_) return {elements_.data()[offset(at)], 0};
    return reinterpret_cast<const Pair<T>*>(elements_.data())[offset(at)];
  }

  LAGWISE_HOST_DEVICE void set(const Shape<3>& at, Pair<T> value) const {
    if (real_) {
      elements_.data()[offset(at)] = value.re;
    } else {
      reinterpret_cast<Pair<T>*>(elements_.data())[offset(at)] = value;
    }
  }

 private:
  LAGWISE_HOST_DEVICE Index offset(const Shape<3>& at) const {
    return at[0] * elements_.stride(0) + at[1] * elements_.stride(1) + at[2] * elements_.stride(2);
  }

  View<T, 3> elements_;  // its strides count whole elements, whichever kind they are
  bool real_;
};

/// Pads, crops, scales, and converts between real and complex.
template <class T>
struct Resized {
  Grid<T> source;
  T scale;

  LAGWISE_HOST_DEVICE Pair<T> operator()(const Shape<3>& at) const {
    const Pair<T> value = source.get(at);
    return {value.re * scale, value.im * scale};
  }
};

/// Any bin of the spectrum of a real signal of `size`, from the half in `bins`.
///
/// cuFFT's real inverse is undefined unless the columns that are their own mirror image are
/// symmetric. Taking their symmetric part gives NumPy's answer.
template <class T>
struct Symmetric {
  Resized<T> bins;
  Shape<2> size;

  LAGWISE_HOST_DEVICE Pair<T> operator()(const Shape<3>& at) const {
    if (at[2] > 0 && 2 * at[2] < size[1]) return bins(at);
    const Shape<3> mirror(at[0], at[1] == 0 ? 0 : size[0] - at[1],
                          at[2] == 0 ? 0 : size[1] - at[2]);
    const Pair<T> image = bins(mirror);
    if (mirror[2] != at[2]) return {image.re, -image.im};
    if (mirror[1] == at[1]) return {image.re, 0};
    const Pair<T> own = bins(at);
    return {own.re / 2 + image.re / 2, own.im / 2 - image.im / 2};
  }
};

template <class T>
struct Multiplied {
  Grid<T> a;
  Grid<T> b;
  Grid<T> sums;
  bool conjugate;
  bool accumulate;

  LAGWISE_HOST_DEVICE Pair<T> operator()(const Shape<3>& at) const {
    const Pair<T> x = a.get(at);
    Pair<T> y = b.get(at);
    if (conjugate) y.im = -y.im;
    const Pair<T> product{x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
    if (!accumulate) return product;
    const Pair<T> sum = sums.get(at);
    return {sum.re + product.re, sum.im + product.im};
  }
};

}  // namespace lagwise::cuda
