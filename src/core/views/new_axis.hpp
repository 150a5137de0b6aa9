#pragma once

#include "lagwise/operand.hpp"

namespace lagwise::detail {

/// The same elements with an extent of 1 at `axis`. Row-major strides stay row-major. The rank
/// must be under `kMaxRank`.
inline AnyView with_axis(AnyView view, int axis) {
  const Index stride = axis < view.rank ? view.shape[axis] * view.strides[axis] : 1;
  for (int moved = view.rank++; moved > axis; --moved) {
    view.shape[moved] = view.shape[moved - 1];
    view.strides[moved] = view.strides[moved - 1];
  }
  view.shape[axis] = 1;
  view.strides[axis] = stride;
  return view;
}

/// The reverse, for an axis whose extent is 1.
inline AnyView without_axis(AnyView view, int axis) {
  for (--view.rank; axis < view.rank; ++axis) {
    view.shape[axis] = view.shape[axis + 1];
    view.strides[axis] = view.strides[axis + 1];
  }
  return view;
}

inline Operand with_axis(const Operand& operand, int axis) {
  return {with_axis(operand.view, axis), operand.storage};
}

}  // namespace lagwise::detail
