#pragma once

#include "core/integers.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda::image {

/// Large images are cut, in row-major order, into pieces of this many elements: one for each warp.
inline constexpr Index kPiece = 4096;

/// Calls visit(row, column) for this lane's share of one piece, without a division for each.
template <class F>
LAGWISE_DEVICE void walk_piece(Index piece, Index rows, Index columns, F visit) {
  const Index first = piece * kPiece + Team(kWarp).lane();
  const Index end = std::min((piece + 1) * kPiece, rows * columns);
  const Index down = kWarp / columns, along = kWarp % columns;
  Index row = first / columns, column = first % columns;
#pragma unroll 8
  for (Index i = first; i < end; i += kWarp) {
    visit(row, column);
    const bool wraps = column + along >= columns;
    row += down + (wraps ? 1 : 0);
    column += along - (wraps ? columns : 0);
  }
}

}  // namespace lagwise::cuda::image
