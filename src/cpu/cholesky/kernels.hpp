// The vector code of one instruction set. This header needs no Highway.
#pragma once

#include "core/cholesky/rules.hpp"
#include "core/integers.hpp"
#include "cpu/cholesky/numbers.hpp"
#include "cpu/instruction_set.hpp"

namespace lagwise::cpu {

/// Ranges of rows and of columns start at multiples of this.
inline constexpr Index kBandRows = 64;

/// One matrix on its way into the lower triangle of `to`, which may be its own memory.
template <class T>
struct Gathering {
  View<const T, 2> from;
  /// `symmetry_slack` of each row in each part, or null to read only the lower triangle.
  const T* slack;
  detail::ColumnMajor<T> to;
  bool conjugates = false;
};

template <class T>
struct CholeskyKernels {
  int lanes;

  /// A matrix in each lane. Those of the range have one order.
  void (*factor_across)(const detail::Factoring<T>& job, detail::IndexRange range);
  void (*solve_across)(const detail::Factors<T>& factors, const View<const T, 3>& b,
                       const View<T, 3>& x, detail::IndexRange range);

  /// Returns whether that block is symmetric.
  bool (*gather)(const Gathering<T>& gathering, detail::IndexRange rows,
                 detail::IndexRange columns);
  /// The reverse, with zeros for the mirror image of the rows.
  void (*scatter)(const detail::ColumnMajor<T>& from, const View<T, 2>& to,
                  detail::IndexRange rows);
  /// A row in each lane, with the bits of `factor_across`. `work` holds whole cache lines of rows
  /// and of columns.
  CholeskyStatus (*factor_one)(const detail::ColumnMajor<T>& work, Index order);
  /// A right-hand side in each lane.
  void (*solve_one)(const View<const T, 2>& lower, const View<const T, 2>& b, const View<T, 2>& x);
  /// Rows `column` to `order` of one column of L L^H, with `work` as for `factor_one`.
  void (*multiply_back)(const detail::ColumnMajor<T>& work, Index order, Index column, T* product);
};

template <class T>
CholeskyKernels<T> cholesky_kernels(InstructionSet set);

}  // namespace lagwise::cpu
