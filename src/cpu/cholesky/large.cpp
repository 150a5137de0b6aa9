#include "cpu/cholesky/large.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <complex>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "core/threads/parallel.hpp"
#include "cpu/cholesky/kernels.hpp"
#include "cpu/cholesky/lapack.hpp"
#include "cpu/flush_denormals.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

// LAPACK may miss a pivot that is not finite.
template <class T>
CholeskyStatus factor_checked(const Lapack<T>& lapack, const ColumnMajor<T>& matrix, Index order) {
  const CholeskyStatus reported = lapack.factor(matrix, order);
  for (int i = 0; i < (reported > 0 ? reported : order); ++i) {
    const RealOf<T> root = std::real(matrix(i, i));
    if (!is_good_pivot(root * root)) return i + 1;
  }
  return reported;
}

/// One call, with LAPACK's own threads.
template <class T>
CholeskyStatus factor_whole(int threads, const LargeMatrix<T>& matrix) {
  const Index bands = divide_up(matrix.order, kBandRows);
  // The longest come first, so that the threads end together.
  const auto for_bands = [&](FunctionRef<void(IndexRange rows)> work) {
    parallel_for(threads, bands, 1, [&](Index begin, Index end) {
      const FlushDenormals flush;
      work({(bands - end) * kBandRows, std::min((bands - begin) * kBandRows, matrix.order)});
    });
  };
  std::atomic<bool> symmetric = true;
  for_bands([&](IndexRange rows) {
    if (!matrix.gather(rows, {0, rows.end})) symmetric = false;
  });
  if (!symmetric) return kNotSymmetric;
  const CholeskyStatus status = factor_checked(Lapack<T>(threads), matrix.work, matrix.order);
  if (status == 0) for_bands(matrix.scatter);
  return status;
}

/// Our threads take square tiles column by column, and call LAPACK with one thread each. A tile
/// waits only for the earlier ones that it reads, so there is no barrier, and the moves overlap the
/// sums.
template <class T>
class TiledFactoring {
 public:
  TiledFactoring(int threads, const LargeMatrix<T>& matrix)
      : matrix_(matrix),
        side_(side_for(threads, matrix.order)),
        tiles_(divide_up(matrix.order, side_)),
        finished_(tiles_) {}

  CholeskyStatus status() const { return symmetric_ ? bad_pivot_.load() : kNotSymmetric; }

  void work() {
    const FlushDenormals flush;
    // Column `tiles_` stands for scattering each row of tiles.
    Index column = 0, first_task = 0;
    for (Index task = next_task_++;; task = next_task_++) {
      while (column < tiles_ && task >= first_task + tiles_ - column)
        first_task += tiles_ - column++;
      const Index step = task - first_task;
      if (step >= tiles_) return;
      column < tiles_ ? finish_tile(column + step, column) : scatter_row(step);
    }
  }

 private:
  // Small tiles keep more threads busy near the end, and large ones suit BLAS.
  static Index side_for(int threads, Index order) {
    const double bands = static_cast<double>(order) / (5 * std::sqrt(threads) * kBandRows);
    return std::clamp<Index>(std::lround(bands), 1, 8) * kBandRows;
  }

  IndexRange range(Index i) const { return {i * side_, i * side_ + extent(i)}; }
  Index extent(Index i) const { return std::min(side_, matrix_.order - i * side_); }
  ColumnMajor<T> tile(Index i, Index j) const {
    return {&matrix_.work(i * side_, j * side_), matrix_.work.pitch};
  }

  void wait_for_tile(Index i, Index j) {
    std::unique_lock lock(mutex_);
    progress_.wait(lock, [&] { return finished_[i] > j; });
  }

  // After a failure every tile is still gathered, since asymmetry outranks a bad pivot.
  void finish_tile(Index i, Index j) {
    if (!matrix_.gather(range(i), range(j))) symmetric_ = false;
    for (Index k = 0; k < j; ++k) {
      wait_for_tile(j, k);
      wait_for_tile(i, k);
      if (status() != 0) continue;
      lapack_.subtract_product(tile(i, k), tile(j, k), tile(i, j), extent(i), extent(j), side_);
    }
    if (i > j) wait_for_tile(j, j);
    if (status() == 0 && i > j) {
      lapack_.divide(tile(i, j), extent(i), tile(j, j), extent(j));
    } else if (status() == 0) {
      const CholeskyStatus pivot = factor_checked(lapack_, tile(j, j), extent(j));
      if (pivot != 0) bad_pivot_ = static_cast<CholeskyStatus>(j * side_ + pivot);
    }
    const std::scoped_lock lock(mutex_);
    finished_[i] = j + 1;
    progress_.notify_all();
  }

  // Column i is the last to read row i.
  void scatter_row(Index i) {
    for (Index below = i; below < tiles_; ++below) wait_for_tile(below, i);
    if (status() == 0) matrix_.scatter(range(i));
  }

  const Lapack<T> lapack_{1};
  const LargeMatrix<T>& matrix_;
  Index side_;
  Index tiles_;
  std::atomic<Index> next_task_ = 0;
  std::atomic<bool> symmetric_ = true;
  std::atomic<CholeskyStatus> bad_pivot_ = 0;
  std::mutex mutex_;
  std::condition_variable progress_;
  /// The count of finished tiles in each row.
  std::vector<Index> finished_;
};

}  // namespace

template <class T>
CholeskyStatus factor_large(int threads, const LargeMatrix<T>& matrix) {
  const int callers = std::min(threads, Lapack<T>::most_callers());
  if (callers == 1) return factor_whole(threads, matrix);
  TiledFactoring<T> tiled(callers, matrix);
  run_workers(callers, [&] { tiled.work(); });
  return tiled.status();
}

template CholeskyStatus factor_large(int, const LargeMatrix<float>&);
template CholeskyStatus factor_large(int, const LargeMatrix<double>&);
template CholeskyStatus factor_large(int, const LargeMatrix<std::complex<float>>&);
template CholeskyStatus factor_large(int, const LargeMatrix<std::complex<double>>&);

}  // namespace lagwise::cpu
