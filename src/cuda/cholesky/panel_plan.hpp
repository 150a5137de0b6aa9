// How a block of threads shares out matrices, and where it keeps them. This header needs no CUDA.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "core/cholesky/parts.hpp"
#include "core/integers.hpp"

namespace lagwise::cuda {

/// What one instruction moves: neighbouring elements of a row.
template <class T>
struct alignas(16) Pack {
  static constexpr int kSize = 16 / sizeof(T);

  T elements[kSize];
};

/// Where a matrix is while it is factored.
enum class Home {
  square,    ///< Copied whole into shared memory.
  triangle,  ///< Read as needed. Only the factor is in shared memory.
  global,    ///< The same, with the factor in a workspace.
};

/// A matrix is kept as columns of packs, so the rows of neighbouring threads are neighbours. An odd
/// length spreads the packs of one row over all the banks too.
template <class T>
struct PackedColumns {
  int rows;
  int width;
  /// Whether each panel leaves out the rows above it.
  bool triangular;

  LAGWISE_HOST_DEVICE int length(int panel) const {
    return rows + 1 - (triangular ? panel * width : 0);
  }
  /// The packs before a panel.
  LAGWISE_HOST_DEVICE int before(int panel) const {
    return (length(0) + length(panel - 1)) / 2 * panel * (width / Pack<T>::kSize);
  }
  /// The pack that holds an element.
  LAGWISE_HOST_DEVICE int place(int row, unsigned column) const {
    if (!triangular) return column / Pack<T>::kSize * (rows + 1) + row;
    const int panel = column / width;
    return before(panel) + column % width / Pack<T>::kSize * length(panel) + row - panel * width;
  }
  LAGWISE_HOST_DEVICE int size() const { return before(rows / width); }
};

/// The order in which a block's threads visit its matrices, so that neighbours share cache lines.
struct Walk {
  bool by_columns = false;
  bool by_packs = false;
};

template <class T>
Walk walk_of(const detail::MatrixBatch& batch, const View<T, 3>& squares) {
  constexpr int kPack = Pack<std::remove_const_t<T>>::kSize;
  if (batch.ragged) return {.by_columns = squares.stride(2) != 1};
  const Index n = batch.order;
  const bool by_columns = std::abs(squares.stride(1)) < std::abs(squares.stride(2));
  const Index step = squares.stride(by_columns ? 1 : 2);
  const Index pitch = squares.stride(by_columns ? 2 : 1);
  const bool aligned = reinterpret_cast<std::uintptr_t>(squares.data()) % 16 == 0 &&
                       n % kPack == 0 && pitch % kPack == 0 && squares.stride(0) % kPack == 0;
  return {by_columns, !by_columns && step == 1 && aligned};
}

inline constexpr int kMostPanelThreads = 256;

struct PanelShape {
  Home home;
  /// The columns that a thread holds in registers.
  int width;
  /// The threads on one matrix: at least `width`.
  int team;
  int matrices_per_block;

  LAGWISE_HOST_DEVICE int threads() const { return team * matrices_per_block; }
};

/// The argument of the kernel.
template <class T>
struct PanelJob {
  PanelJob(const detail::Factoring<T>& factoring, const PanelShape& chosen)
      : job(factoring),
        shape(chosen),
        rows(static_cast<int>(detail::round_up(job.batch.order, shape.width))) {
    // Both triangles give the same bits either way round, and rows move faster.
    if (job.input.both_triangles && walk_of(job.batch, job.input.squares).by_columns) {
      job.input.squares = job.input.squares.transposed();
      job.input.transposed = true;
    }
    reading = walk_of(job.batch, job.input.squares);
    mirrors = shape.home == Home::square && walk_of(job.batch, job.lower.transposed()).by_packs;
    if (mirrors) job.lower = job.lower.transposed();
    writing = walk_of(job.batch, job.lower);
    const int needed = (shape.home == Home::global ? 0 : factor_packs()) +
                       (shape.width * shape.width + rows) / Pack<T>::kSize + 1;
    // Neighbouring teams start half of the banks apart.
    shared_packs = static_cast<int>(detail::round_up(needed - 4, 8)) + 4;
  }

  /// A band's products may read a few rows past the last column, and discard them.
  int factor_packs() const {
    const int past_the_end = shape.home == Home::global ? 16 : 0;
    return PackedColumns<T>{rows, shape.width, shape.home != Home::square}.size() + past_the_end;
  }
  Index shared_bytes() const { return Index{16} * shared_packs * shape.matrices_per_block; }
  LAGWISE_HOST_DEVICE Index groups() const {
    return detail::divide_up(job.batch.count, shape.matrices_per_block);
  }

  detail::Factoring<T> job;
  PanelShape shape;
  int rows;
  /// For each matrix.
  int shared_packs;
  Walk reading;
  Walk writing;
  /// Whether `job.lower` is transposed, and takes the mirror image of the factor.
  bool mirrors;
};

/// The fastest, as measured on Hopper. The width decides the rounding, so it changes only between
/// the size classes of ragged batches.
inline PanelShape usual_shape(Index order, bool single) {
  if (order <= (single ? 16 : 8)) return {Home::square, 4, 4, 8};
  if (order <= (single ? 24 : 20)) return {Home::square, 4, 8, 4};
  if (order <= 32) return {Home::square, 4, 16, 2};
  if (order <= 48 && single) return {Home::square, order <= 40 ? 4 : 8, 16, 4};
  if (order <= 48) return {Home::square, 4, 32, 2};
  if (order <= 64) return {Home::square, 8, 32, single ? 2 : 1};
  if (order <= 96) return {Home::triangle, 4, order <= 72 ? 64 : 96, 1};
  return {Home::triangle, 8, order > 160 ? 256 : order > 128 || single ? 128 : 64, 1};
}

/// A factor that does not fit in a block's shared memory stays in global memory. If
/// there are too few matrices to fill the card, each gets more threads, which changes no bits.
template <class T>
PanelJob<T> plan_panels(const detail::Factoring<T>& job, int shared_bytes, int multiprocessors) {
  const Index order = job.batch.order;
  PanelShape shape = usual_shape(order, sizeof(T) == 4);
  if (detail::kHasParts<T>) shape.width = 4;  // a wider head would not fit in registers
  const bool are_few = job.batch.count <= multiprocessors;
  if (are_few && shape.home == Home::triangle)
    shape.team =
        std::clamp(static_cast<int>(detail::round_up(order, 32)), shape.team, kMostPanelThreads);
  const PanelJob<T> in_shared(job, shape);
  if (in_shared.shared_bytes() <= shared_bytes) return in_shared;
  return {job, {Home::global, detail::kHasParts<T> ? 4 : 8, are_few ? kMostPanelThreads : 128, 1}};
}

}  // namespace lagwise::cuda
