// What the planner asks of a back end to factor matrices. Everything is in its own memory.
#pragma once

#include <algorithm>

#include "lagwise/cholesky.hpp"

namespace lagwise::detail {

/// Where one matrix of a ragged batch lies.
struct RaggedMatrix {
  Index item;
  Index order;
  Index first_element;
  Index first_row;
};

/// At least one matrix, none of them empty, and how to find each in the operands of a call.
///
/// Uniform operands are [count x order x order] or [count x order x columns]. Ragged ones hold the
/// whole batch as one item: squares are [1 x 1 x elements], perhaps transposed, and right-hand
/// sides are [1 x rows x columns].
struct MatrixBatch {
  Index count = 0;
  /// The largest.
  Index order = 0;
  /// The count before staging cut the batch up. Methods are chosen by this one.
  Index whole_count = 0;
  /// Null for a uniform batch. Otherwise they rise in order, and are of similar size.
  const RaggedMatrix* ragged = nullptr;
  const RaggedMatrix* ragged_on_host = nullptr;

  /// The matrix's place in arrays with one value for each, such as the status.
  LAGWISE_HOST_DEVICE Index item(Index i) const { return ragged ? ragged[i].item : i; }
  LAGWISE_HOST_DEVICE Index order_of(Index i) const { return ragged ? ragged[i].order : order; }

  template <class T>
  LAGWISE_HOST_DEVICE View<T, 2> square(const View<T, 3>& squares, Index i) const {
    if (!ragged) return squares[i];
    const Index n = ragged[i].order;
    return View<T, 2>::unchecked(squares.data() + ragged[i].first_element, {n, n},
                                 squares.stride(2) == 1 ? Strides<2>(n, 1) : Strides<2>(1, n),
                                 squares.memory());
  }

  template <class T>
  LAGWISE_HOST_DEVICE View<T, 2> sides(const View<T, 3>& all, Index i) const {
    if (!ragged) return all[i];
    return View<T, 2>::unchecked(&all(0, ragged[i].first_row, 0), {ragged[i].order, all.shape(2)},
                                 {all.stride(1), all.stride(2)}, all.memory());
  }

  /// For host code that works out addresses on a GPU.
  MatrixBatch for_host() const { return {count, order, whole_count, ragged_on_host}; }
};

/// The matrices that a caller gave. The upper triangle comes as the lower one of a transposed view.
template <class T>
struct SymmetricInput {
  View<const T, 3> squares;
  bool both_triangles = false;
  /// If so, complex elements are the conjugates of the lower triangle's.
  bool transposed = false;
};

/// `lower` may be the memory of the input, transposed or not. It gets zeros above the diagonal,
/// and NaN on and below it where the status is not 0. Asymmetry outranks a failed pivot.
template <class T>
struct Factoring {
  MatrixBatch batch;
  SymmetricInput<T> input;
  View<T, 3> lower;
  CholeskyStatus* status = nullptr;
};

/// The results of a `Factoring`.
template <class T>
struct Factors {
  MatrixBatch batch;
  View<const T, 3> lower;
  const CholeskyStatus* status = nullptr;

  LAGWISE_HOST_DEVICE bool failed(Index i) const { return status[batch.item(i)] != 0; }
  LAGWISE_HOST_DEVICE View<const T, 2> operator[](Index i) const { return batch.square(lower, i); }
};

template <class T>
class CholeskyEngine {
 public:
  using Real = typename Cholesky<T>::Real;

  virtual ~CholeskyEngine() = default;

  virtual void factor(const Device& device, const Factoring<T>& job) const = 0;
  /// There is at least one column, and `x` may be `b`. A failed matrix gives zeros.
  virtual void solve(const Device& device, const Factors<T>& factors, View<const T, 3> b,
                     View<T, 3> x) const = 0;
  /// In both, a failed matrix gives NaN.
  virtual void logdet(const Device& device, const Factors<T>& factors, Real* results) const = 0;
  virtual void residual(const Device& device, const Factors<T>& factors,
                        const SymmetricInput<T>& input, Real* results) const = 0;

  /// Waits for the device.
  virtual bool any_failed(const Device& /*device*/, const CholeskyStatus* status,
                          Index count) const {
    return std::any_of(status, status + count, [](CholeskyStatus each) { return each != 0; });
  }
};

template <class T>
using HermitianEngine = CholeskyEngine<std::complex<T>>;

}  // namespace lagwise::detail
