// One matrix that is too large for the caches, by LAPACK.
#pragma once

#include "core/cholesky/rules.hpp"
#include "core/function_ref.hpp"
#include "core/integers.hpp"

namespace lagwise::cpu {

/// Ranges of rows and of columns start at multiples of `kBandRows`.
template <class T>
struct LargeMatrix {
  detail::ColumnMajor<T> work;
  Index order;
  /// Brings the lower triangle's part of a block into `work`, and returns whether it is symmetric.
  detail::FunctionRef<bool(detail::IndexRange rows, detail::IndexRange columns)> gather;
  /// Takes finished rows out of `work`, and may overwrite them.
  detail::FunctionRef<void(detail::IndexRange rows)> scatter;
};

/// A matrix that fails is left in any state. If there is no LAPACK, it throws before it gathers.
template <class T>
CholeskyStatus factor_large(int threads, const LargeMatrix<T>& matrix);

}  // namespace lagwise::cpu
