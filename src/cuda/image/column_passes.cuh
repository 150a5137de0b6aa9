// The first and last passes over a tile. One thread transforms a whole column in its registers, so
// a warp reads and writes whole rows of pixels, and padding and cropping cost nothing.
//
// A column of 2 M real points becomes z[n] = x[n] + i x[n + M], evaluated at the roots of t^M = i.
// So an image never shares a transform.
#pragma once

#include "cuda/async_copy.cuh"
#include "cuda/butterflies.cuh"
#include "cuda/image/tile_size.hpp"

namespace lagwise::cuda::image {

/// Evenly spaced rows in global memory. With no `first`, the column is in its cells instead.
template <class T>
struct Column {
  T* first;
  Index stride;
  int begin;
  int end;

  /// Two instructions. Given the chance, the compiler multiplies instead, which takes three.
  LAGWISE_DEVICE void advance(T*& address) const {
    asm("add.s64 %0, %0, %1;" : "+l"(address) : "l"(stride * Index{sizeof(T)}));
  }
};

template <int M, class T>
LAGWISE_DEVICE void read_cells(const Cell<T>* cells, Complex<T>* z) {
#pragma unroll
  for (int i = 0; i < M / Cell<T>::kPoints; ++i) {
    const Cell<T> cell = cells[i];
#pragma unroll
    for (int p = 0; p < Cell<T>::kPoints; ++p) z[i * Cell<T>::kPoints + p] = cell.points[p];
  }
}

template <int M, class T>
LAGWISE_DEVICE void write_cells(const Complex<T>* z, Cell<T>* cells) {
#pragma unroll
  for (int i = 0; i < M / Cell<T>::kPoints; ++i) {
    Cell<T> cell;
#pragma unroll
    for (int p = 0; p < Cell<T>::kPoints; ++p) cell.points[p] = z[i * Cell<T>::kPoints + p];
    cells[i] = cell;
  }
}

template <int M, class T>
LAGWISE_DEVICE T& real_point(Complex<T> (&z)[M], int row) {
  return row < M ? z[row].re : z[row - M].im;
}

LAGWISE_DEVICE unsigned bits_below(int bit) {
  return bit <= 0 ? 0 : bit >= 32 ? ~0U : (1U << bit) - 1;
}

/// Tall columns are those of large images, where most tiles have no rows of padding.
template <int M, class T>
LAGWISE_DEVICE void read_pixels(const Column<const T>& column, Complex<T> (&z)[M]) {
  constexpr int kTall = 64;
  const T* address = column.first;
  if (M >= kTall && column.end - column.begin == 2 * M) {
#pragma unroll
    for (int row = 0; row < 2 * M; ++row, column.advance(address))
      real_point(z, row) = __ldcg(address);
  } else {
    // One mask serves 32 rows, and a bit of it is quicker to test than a range.
    constexpr int kMasks = divide_up(2 * M, 32);
    unsigned held[kMasks];
#pragma unroll
    for (int i = 0; i < kMasks; ++i) {
      held[i] = bits_below(column.end - 32 * i) & ~bits_below(column.begin - 32 * i);
    }
#pragma unroll
    for (int row = 0; row < 2 * M; ++row, column.advance(address)) {
      real_point(z, row) = (held[row / 32] & 1U << row % 32) != 0 ? __ldcg(address) : 0;
    }
  }
}

/// Returns the sum of the magnitudes, which tells the loudness at less cost than the peak.
template <int M, class T>
LAGWISE_DEVICE T forward_column(const Column<const T>& column, Cell<T>* cells) {
  Complex<T> z[M], bins[M];
  if (column.first != nullptr) {
    read_pixels(column, z);
  } else {
    read_cells<M>(cells, z);
  }
  Complex<T> sums{fabs(z[0].re), fabs(z[0].im)};
#pragma unroll
  for (int n = 1; n < M; ++n) sums = {sums.re + fabs(z[n].re), sums.im + fabs(z[n].im)};
  dft<M, 1, 1>(z, bins);
  write_cells<M>(bins, cells);
  return sums.re + sums.im;
}

/// Real point `Row` of a column whose inverse DFT is z.
template <int Row, int M, class T>
LAGWISE_DEVICE T untwisted(const Complex<T> (&z)[M]) {
  using Untwist = Rotation<-Row, 4 * M>;
  return Untwist::turn(z[Row % M]).re * T(Untwist::kScale);
}

/// Stops soon after the last wanted row, and with it the arithmetic for the others.
template <int Begin, int M, class T>
LAGWISE_DEVICE void write_lags(const Complex<T> (&z)[M], T gain, const Column<T>& column,
                               T* address) {
  constexpr int kGroup = 16, kEnd = std::min(Begin + kGroup, 2 * M);
  repeat<kEnd, Begin>([&](auto point) {
    constexpr int kRow = decltype(point)::value;
    const T value = untwisted<kRow>(z) * gain;
    if (kRow < column.end) __stcg(address, value);
    column.advance(address);
  });
  if constexpr (kEnd < 2 * M) {
    if (kEnd < column.end) write_lags<kEnd>(z, gain, column, address);
  }
}

template <int M, class T>
LAGWISE_DEVICE void inverse_column(Cell<T>* cells, T gain, const Column<T>& column) {
  Complex<T> bins[M], z[M];
  read_cells<M>(cells, bins);
  dft<M, -1>(bins, z);
  if (column.first != nullptr) {
    write_lags<0>(z, gain, column, column.first);
  } else {
    write_cells<M>(z, cells);
  }
}

/// Asks for the whole 16-byte units of each row, so that they wait in the second-level cache.
template <class T>
LAGWISE_DEVICE void prefetch([[maybe_unused]] const Patch<T>& patch) {
#if __CUDA_ARCH__ >= 900
  const Span &rows = patch.rows, &columns = patch.columns;
  if (patch.column_stride != 1 || rows.period != 0 || columns.period != 0) return;
  // A warp asks for one row after another, so the rows are spread over all the warps.
  const int row = threadIdx.x % kWarp * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  if (!rows.holds(row)) return;
  const T* origin = patch.pixels + (rows.start + row) * patch.row_stride + columns.start;
  const auto begin = (reinterpret_cast<std::uintptr_t>(origin + columns.begin) + 15) / 16 * 16;
  const auto end = reinterpret_cast<std::uintptr_t>(origin + columns.end) / 16 * 16;
  if (begin < end) prefetch_to_l2(reinterpret_cast<const void*>(begin), end - begin);
#endif
}

/// The way in for columns that wrap round or need scaling.
template <class T>
LAGWISE_DEVICE void stage_column(const Patch<T>& patch, const T* column, T scale,
                                 const TileShape& shape, Cell<T>* cells) {
#pragma unroll 2
  for (int i = 0; i < shape.column_cells; ++i) {
    Cell<T> cell;
#pragma unroll
    for (int p = 0; p < Cell<T>::kPoints; ++p) {
      const int row = i * Cell<T>::kPoints + p;
      cell.points[p] = {patch.at(column, row) * scale,
                        patch.at(column, row + shape.height) * scale};
    }
    cells[i] = cell;
  }
}

/// The way out for gains beyond the range of T.
template <class T>
LAGWISE_DEVICE void unstage_column(const Cell<T>* cells, const Complex<T>* twists,
                                   const TileShape& shape, Gain<T> gain, const Target<T>& target,
                                   T* column) {
#pragma unroll 1
  for (int row = 0; row < target.rows; ++row) {
    const int n = row < shape.height ? row : row - shape.height;
    const Complex<T> z = cells[n / Cell<T>::kPoints].points[n % Cell<T>::kPoints];
    const Complex<T> twist = twists[row];
    column[row * target.row_stride] = gain(fma(z.re, twist.re, z.im * twist.im));
  }
}

}  // namespace lagwise::cuda::image
