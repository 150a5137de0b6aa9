// The definitions that every back end's Cholesky shares, so that all give the same status.
#pragma once

#include <cmath>
#include <limits>

#include "core/cholesky/engine.hpp"

namespace lagwise::detail {

template <class T>
inline constexpr T kNotANumber = std::numeric_limits<T>::quiet_NaN();

/// Denormals are out, since the CPU treats them as zero.
template <class T>
LAGWISE_HOST_DEVICE bool is_good_pivot(T pivot) {
  return pivot >= std::numeric_limits<T>::min() && pivot <= std::numeric_limits<T>::max();
}

/// a[i][j] and a[j][i] may differ by this times sqrt(|a[i][i] a[j][j]|), which bounds both and does
/// not change when rows and columns are scaled. It is sqrt(eps), since a computed inverse is only
/// symmetric to eps times its condition number.
template <class T>
inline constexpr T kSymmetryTolerance = static_cast<T>(sizeof(T) == 4 ? 3.4526698e-4 : 0x1p-26);

/// A row's share of that allowance.
template <class T>
LAGWISE_HOST_DEVICE T symmetry_slack(T diagonal) {
  return std::sqrt(kSymmetryTolerance<T> * std::abs(diagonal));
}

/// False for NaN, which goes on to fail as a pivot.
template <class T>
LAGWISE_HOST_DEVICE bool differ(T below, T above, T row_slack, T column_slack) {
  return std::abs(below - above) > row_slack * column_slack;
}

/// The same bits in either order, so the storage order does not matter.
template <class T>
LAGWISE_HOST_DEVICE T mean_of(T below, T above) {
  return T{0.5} * below + T{0.5} * above;
}

/// The sums behind a residual. Terms are scaled so that their squares stay in range.
struct ResidualSums {
  double error = 0;
  double matrix = 0;

  /// Takes in a[row][column], for row >= column, and its mirror image.
  template <class T>
  LAGWISE_HOST_DEVICE void add(const View<const T, 2>& a, bool both_triangles, Index row,
                               Index column, double product, double scale) {
    add(a(row, column), product, scale);
    if (row != column) add(both_triangles ? a(column, row) : a(row, column), product, scale);
  }

  LAGWISE_HOST_DEVICE void add(double element, double product, double scale) {
    const double difference = (element - product) * scale;
    error += difference * difference;
    matrix += (element * scale) * (element * scale);
  }

  template <class T>
  LAGWISE_HOST_DEVICE T ratio(Index order) const {
    return static_cast<T>(std::sqrt(error / matrix) / std::numeric_limits<T>::epsilon() / order);
  }
};

/// One over the largest diagonal element, which is the largest of a positive definite matrix.
template <class T>
LAGWISE_HOST_DEVICE double residual_scale(const View<const T, 2>& a) {
  double largest = std::numeric_limits<double>::min();
  for (Index i = 0; i < a.shape(0); ++i) largest = std::fmax(largest, std::fabs(double{a(i, i)}));
  return 1 / largest;
}

/// A matrix as vendor libraries take it.
template <class T>
struct ColumnMajor {
  T* data = nullptr;
  Index pitch = 0;
  /// Whether this is the transpose of the view that it came from.
  bool transposed = false;

  LAGWISE_HOST_DEVICE T& operator()(Index row, Index column) const {
    return data[row + column * pitch];
  }
};

/// The memory of a square view, or null data if its strides do not fit 32-bit BLAS.
template <class T>
ColumnMajor<T> as_column_major(const View<T, 2>& square) {
  const bool transposed = square.stride(0) != 1;
  const Index step = square.stride(transposed ? 1 : 0);
  const Index pitch = square.stride(transposed ? 0 : 1);
  if (step != 1 || pitch < square.shape(0) || pitch > std::numeric_limits<int>::max()) return {};
  return {square.data(), pitch, transposed};
}

}  // namespace lagwise::detail
