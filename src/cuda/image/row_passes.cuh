// The passes along the rows of a tile in shared memory: a cyclic transform of outer x inner points,
// in place, with the product between the inner pass and its inverse. Nothing is reordered, because
// the filter's spectrum was made by the same passes. Neighbouring threads take neighbouring rows.
#pragma once

#include "cuda/butterflies.cuh"
#include "cuda/image/tile_size.hpp"

namespace lagwise::cuda::image {

/// One butterfly for each row of a cell.
template <class T, int R>
struct Butterflies {
  static constexpr int kRows = Cell<T>::kPoints;
  Complex<T> rows[kRows][R];

  LAGWISE_DEVICE void set(int j, Cell<T> cell) {
#pragma unroll
    for (int p = 0; p < kRows; ++p) rows[p][j] = cell.points[p];
  }

  LAGWISE_DEVICE void load(const Cell<T>* cell, int stride) {
#pragma unroll
    for (int j = 0; j < R; ++j, cell += stride) set(j, *cell);
  }

  LAGWISE_DEVICE void store(Cell<T>* cell, int stride) const {
#pragma unroll
    for (int j = 0; j < R; ++j, cell += stride) {
      Cell<T> value;
#pragma unroll
      for (int p = 0; p < kRows; ++p) value.points[p] = rows[p][j];
      *cell = value;
    }
  }

  template <int Sign, class W = Unweighted>
  LAGWISE_DEVICE void transform(const W& weights = {}) {
#pragma unroll
    for (int p = 0; p < kRows; ++p) {
      Complex<T> out[R];
      dft<R, Sign>(rows[p], out, weights);
#pragma unroll
      for (int j = 0; j < R; ++j) rows[p][j] = out[j];
    }
  }
};

/// What one block has in shared memory.
template <class T>
class SharedTile {
 public:
  /// A block-wide barrier must follow.
  LAGWISE_DEVICE explicit SharedTile(const TileWork<T>& work) : work_(work), shape_(work.shape) {
    if (threadIdx.x < shape_.columns()) twiddles()[threadIdx.x] = work.twiddles[threadIdx.x];
  }

  LAGWISE_DEVICE Cell<T>* column(int index) const {
    return reinterpret_cast<Cell<T>*>(jobs() + kJobsAtOnce) + index * shape_.pitch();
  }

  LAGWISE_DEVICE Job<T>* jobs() const { return &shared_memory<Job<T>>(); }

  /// An inverse DFT is a forward one of the reversed inputs, so one copy of the code does both.
  template <int R>
  LAGWISE_DEVICE void outer_pass(bool inverse) const {
    const int stride = shape_.inner * shape_.pitch();
    const int step = inverse ? -stride : stride;
    for_each_cell(shape_.inner, [&](int index, int row) {
      Cell<T>* first = column(index) + row;
      const Cell<T>* next = inverse ? first + R * stride : first;
      Butterflies<T, R> z;
      z.set(0, *first);
#pragma unroll
      for (int j = 1; j < R; ++j) z.set(j, *(next += step));
      z.template transform<1>();
      z.store(first, stride);
    });
  }

  /// The inner pass, the product with the conjugate of `filter`, and the inverse pass.
  template <int R>
  LAGWISE_DEVICE void filter(const Cell<T>* filter) const {
    for_each_cell(shape_.outer, [&](int group, int row) {
      Butterflies<T, R> response;
      response.load(filter + (group * R * shape_.column_cells + row), shape_.column_cells);
      Butterflies<T, R> z = inner_forward<R>(group, row);
      Butterflies<T, R> out;
      repeat<Cell<T>::kPoints>([&](auto point) {
        constexpr int p = decltype(point)::value;
        dft<R, -1>(z.rows[p], out.rows[p],
                   any_weights([&](int j) { return conj(response.rows[p][j]); }));
      });
      untwiddle_and_store(out, group, row);
    });
  }

  template <int R>
  LAGWISE_DEVICE void finish_spectrum(Cell<T>* spectrum) const {
    for_each_cell(shape_.outer, [&](int group, int row) {
      inner_forward<R>(group, row)
          .store(spectrum + (group * R * shape_.column_cells + row), shape_.column_cells);
    });
  }

  template <int R>
  LAGWISE_DEVICE void inner_inverse() const {
    for_each_cell(shape_.outer, [&](int group, int row) {
      Butterflies<T, R> z;
      z.load(column(group * R) + row, shape_.pitch());
      z.template transform<-1>();
      untwiddle_and_store(z, group, row);
    });
  }

  /// One term of a sum of products: scale x spectrum x the conjugate of filter.
  struct Product {
    const Cell<T>* spectrum;
    const Cell<T>* filter;
    T scale;
  };

  /// Fills the tile with the sum of product(i) for i in [begin, end).
  template <class F>
  LAGWISE_DEVICE void sum_products(Index begin, Index end, F product) const {
    constexpr int kBatch = 4, kPoints = Cell<T>::kPoints;
    const int threads = blockDim.x, last = shape_.cells() - 1;
    for (int first = threadIdx.x; first <= last; first += kBatch * threads) {
      KahanSum<T> re[kBatch][kPoints], im[kBatch][kPoints];
#pragma unroll 1
      for (Index i = begin; i < end; ++i) {
        const Product term = product(i);
#pragma unroll
        for (int b = 0; b < kBatch; ++b) {
          const int index = min(first + b * threads, last);
          const Cell<T> z = term.spectrum[index], h = term.filter[index];
#pragma unroll
          for (int p = 0; p < kPoints; ++p) {
            const Complex<T> value = times(z.points[p], conj(h.points[p]));
            re[b][p].add(value.re * term.scale);
            im[b][p].add(value.im * term.scale);
          }
        }
      }
#pragma unroll
      for (int b = 0; b < kBatch; ++b) {
        const int index = first + b * threads;
        Cell<T> sum;
#pragma unroll
        for (int p = 0; p < kPoints; ++p) sum.points[p] = {re[b][p].value, im[b][p].value};
        if (index <= last) column(0)[index + work_.by_column_cells.divide(index)] = sum;
      }
    }
  }

 private:
  LAGWISE_DEVICE Complex<T>* twiddles() const {
    return reinterpret_cast<Complex<T>*>(column(shape_.columns()));
  }

  template <int R>
  LAGWISE_DEVICE Complex<T> twiddle(int group, int j) const {
    const Cell<T> cell =
        (column(shape_.columns()) + group * (R / Cell<T>::kPoints))[j / Cell<T>::kPoints];
    return cell.points[j % Cell<T>::kPoints];
  }

  /// Shares `columns` columns of cells among the block.
  template <class F>
  LAGWISE_DEVICE void for_each_cell(int columns, F visit) const {
#pragma unroll 1
    for (int i = threadIdx.x; i < columns * shape_.column_cells; i += blockDim.x) {
      const int index = work_.by_column_cells.divide(i);
      visit(index, i - index * shape_.column_cells);
    }
  }

  template <int R>
  LAGWISE_DEVICE Butterflies<T, R> inner_forward(int group, int row) const {
    Butterflies<T, R> z;
    z.load(column(group * R) + row, shape_.pitch());
    z.template transform<1>(twiddle_weights([&](int j) { return twiddle<R>(group, j); }));
    return z;
  }

  template <int R>
  LAGWISE_DEVICE void untwiddle_and_store(Butterflies<T, R>& z, int group, int row) const {
#pragma unroll
    for (int j = 1; j < R; ++j) {
      const Complex<T> factor = conj(twiddle<R>(group, j));
#pragma unroll
      for (int p = 0; p < Cell<T>::kPoints; ++p) z.rows[p][j] = times(z.rows[p][j], factor);
    }
    z.store(column(group * R) + row, shape_.pitch());
  }

  const TileWork<T>& work_;
  const TileShape& shape_;
};

}  // namespace lagwise::cuda::image
