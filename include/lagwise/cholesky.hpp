#pragma once

#include <complex>
#include <cstdint>
#include <memory>

#include "lagwise/ragged.hpp"

namespace lagwise {

/// The half of a matrix to read. Lower means row >= column, whatever the strides.
enum class Triangle {
  both,  ///< Refuses a matrix that is not symmetric to rounding, and factors (A + A^T) / 2.
  lower,
  upper,
};

enum class OnFailure {
  raise,   ///< Waits for the device, and throws an error that names the first failed matrix.
  report,  ///< Neither waits nor throws: look at `status()`.
};

struct CholeskyOptions {
  Triangle triangle = Triangle::both;
  OnFailure on_failure = OnFailure::raise;
};

/// 0 for a matrix that was factored, k > 0 if its leading k x k minor is the first that is not
/// finite and positive definite, or `kNotSymmetric`.
using CholeskyStatus = std::int32_t;
inline constexpr CholeskyStatus kNotSymmetric = -1;

/// A right factor has a `residual` below this.
inline constexpr double kCholeskyPassMark = 30;

namespace detail {
template <class T>
class Factorization;
}

/// The factors A = L L^T of one matrix, a batch or a ragged batch. T is float or double,
/// or a std::complex of those: then A is Hermitian, and every transpose also conjugates.
///
/// Operands may have any strides and live in any memory. A failed matrix harms no other: its
/// factor, `logdet` and `residual` are NaN, and its solutions are zeros. Any number of threads may
/// call the const functions at once.
template <class T>
class Cholesky {
 public:
  using Real = decltype(std::real(T()));

  /// The input is left untouched, and this object owns the factors.
  Cholesky(const Device& device, const Input<T, 2>& matrix, const CholeskyOptions& options = {});
  Cholesky(const Device& device, const Input<T, 3>& matrices, const CholeskyOptions& options = {});
  Cholesky(const Device& device, const Ragged<T, 3>& matrices, const CholeskyOptions& options = {});

  /// Writes the factors to `lower`, which must stay alive and unchanged while this object is used.
  static Cholesky into(const Device& device, const Input<T, 2>& matrix, const Output<T, 2>& lower,
                       const CholeskyOptions& options = {});
  static Cholesky into(const Device& device, const Input<T, 3>& matrices, const Output<T, 3>& lower,
                       const CholeskyOptions& options = {});

  /// The same with the input as `lower`. Both triangles are overwritten, even on failure.
  static Cholesky in_place(const Device& device, const Output<T, 2>& matrix,
                           const CholeskyOptions& options = {});
  static Cholesky in_place(const Device& device, const Output<T, 3>& matrices,
                           const CholeskyOptions& options = {});
  static Cholesky in_place(const Device& device, Ragged<T, 3>& matrices,
                           const CholeskyOptions& options = {});

  Cholesky(Cholesky&&) noexcept;
  Cholesky& operator=(Cholesky&&) noexcept;
  ~Cholesky();

  /// Factors other matrices of the same shape into the same memory.
  void refactor(const Input<T, 2>& matrix);
  void refactor(const Input<T, 3>& matrices);
  void refactor(const Ragged<T, 3>& matrices);

  /// One for each matrix, current on the device.
  const Array<CholeskyStatus, 1>& status() const;

  /// The factors that this object owns, with zeros above the diagonal. One matrix is a batch of 1.
  const Array<T, 3>& lower() const;
  const Ragged<T, 3>& ragged_lower() const;

  /// Solves A x = b. For one matrix, `b` is [n] or [n x columns]. For a batch it is [count x n] or
  /// [count x n x columns]. `x` has the shape of `b`, and may be `b` itself.
  void solve(const Input<T, 1>& b, const Output<T, 1>& x) const;
  void solve(const Input<T, 2>& b, const Output<T, 2>& x) const;
  void solve(const Input<T, 3>& b, const Output<T, 3>& x) const;
  /// For a ragged batch: a vector for each matrix, or rows that are all equally long.
  void solve(const Ragged<T, 2>& b, Ragged<T, 2>& x) const;
  void solve(const Ragged<T, 3>& b, Ragged<T, 3>& x) const;

  /// The natural logarithm of each determinant.
  Array<Real, 1> logdet() const;

  /// |A - L L^T| / (n eps |A|) for each matrix, in the Frobenius norm, from the same triangles.
  Array<Real, 1> residual(const Input<T, 2>& matrix) const;
  Array<Real, 1> residual(const Input<T, 3>& matrices) const;
  Array<Real, 1> residual(const Ragged<T, 3>& matrices) const;

 private:
  explicit Cholesky(std::unique_ptr<detail::Factorization<T>> state);

  std::unique_ptr<detail::Factorization<T>> state_;
};

extern template class Cholesky<float>;
extern template class Cholesky<double>;
extern template class Cholesky<std::complex<float>>;
extern template class Cholesky<std::complex<double>>;

}  // namespace lagwise
