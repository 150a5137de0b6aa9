// LAPACK is opened on first use, since OpenBLAS starts its threads as soon as it is loaded.
#pragma once

#include <mutex>

#include "core/cholesky/rules.hpp"

namespace lagwise::cpu {

/// LAPACK with a number of threads for one scope. That number belongs to the whole process, so
/// scopes take turns. Throws `device_unavailable` if there is no LAPACK.
template <class T>
class Lapack {
 public:
  using Matrix = detail::ColumnMajor<T>;
  using Factor = detail::ColumnMajor<const T>;

  /// How many threads may share a scope of one thread.
  static int most_callers();

  explicit Lapack(int threads);
  Lapack(const Lapack&) = delete;
  Lapack& operator=(const Lapack&) = delete;
  ~Lapack();

  /// Factors the lower triangle in place. Returns the order that failed, or 0, which may be wrong.
  CholeskyStatus factor(const Matrix& matrix, Index order) const;

  /// c -= a b^H, where c is [rows x columns]. If `a` is `b`, only in the lower triangle.
  void subtract_product(const Matrix& a, const Matrix& b, const Matrix& c, Index rows,
                        Index columns, Index terms) const;
  /// Multiplies `matrix`, of [rows x order], by the inverse of lower^H.
  void divide(const Matrix& matrix, Index rows, const Matrix& lower, Index order) const;

  // These two take a transposed factor for that of the matrix's complex conjugate.

  /// `sides` is column-major without gaps.
  void solve(const Factor& lower, Index order, T* sides, Index columns) const;
  /// The columns of L L^H from `first` on, without the rows above, column-major without gaps.
  void multiply_back(const Factor& lower, Index order, Index first, Index columns,
                     T* product) const;

 private:
  std::unique_lock<std::mutex> turn_;
  int callers_threads_ = 0;
};

}  // namespace lagwise::cpu
