#include "cpu/cholesky/engine.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <optional>
#include <vector>

#include "core/cholesky/hermitian.hpp"
#include "core/function_ref.hpp"
#include "core/threads/parallel.hpp"
#include "cpu/aligned_buffer.hpp"
#include "cpu/cholesky/kernels.hpp"
#include "cpu/cholesky/lapack.hpp"
#include "cpu/cholesky/large.hpp"
#include "cpu/flush_denormals.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

// Our own two methods give the same bits, and only the order chooses LAPACK.
constexpr Index kHighestOrderAcross = 64;
constexpr Index kHighestOrderAlwaysAcross = 12;
constexpr Index kHighestOrderInCache = 512;

constexpr Index kElementsPerTask = Index{1} << 15;
constexpr Index kLapackColumns = 256;

// Room for a column-major matrix. An odd number of cache lines in each column spreads a row over
// all of the cache's sets.
template <class T>
class Work {
 public:
  explicit Work(Index order)
      : pitch_((divide_up(order, kLine) | 1) * kLine),
        scratch_(pitch_ * round_up(order, kLine) * static_cast<Index>(sizeof(T))) {}

  ColumnMajor<T> matrix() const { return {scratch_.as<T>(), pitch_}; }

 private:
  static constexpr Index kLine = kCacheLineBytes / sizeof(T);

  Index pitch_;
  Scratch scratch_;
};

// A factor as LAPACK takes it: where it lies, or else a copy.
template <class T>
class DenseFactor {
 public:
  explicit DenseFactor(const View<const T, 2>& lower) : matrix_(as_column_major(lower)) {
    if (matrix_.data) return;
    copy_.reserve(lower.size());
    for (Index i = 0; i < lower.shape(0); ++i) {
      for (Index j = 0; j < lower.shape(0); ++j) copy_.push_back(lower(i, j));
    }
    matrix_ = {copy_.data(), lower.shape(0), true};
  }

  const ColumnMajor<const T>& matrix() const { return matrix_; }

 private:
  ColumnMajor<const T> matrix_;
  std::vector<T> copy_;
};

template <class T, class Value>
void fill(const View<T, 2>& view, Value value) {
  for (Index i = 0; i < view.shape(0); ++i) {
    for (Index j = 0; j < view.shape(1); ++j) view(i, j) = value(i, j);
  }
}

/// The sums behind the residual of one matrix.
template <class T>
class Residual {
 public:
  Residual(const SymmetricInput<T>& input, const MatrixBatch& batch, Index m)
      : a_(batch.square(input.squares, m)),
        both_triangles_(input.both_triangles),
        scale_(residual_scale(a_)) {}

  /// Takes in an element of L L^H on or below the diagonal, and its mirror image.
  void add(Index i, Index j, T product) { sums_.add(a_, both_triangles_, i, j, product, scale_); }
  T ratio() const { return sums_.ratio<T>(a_.shape(0)); }

 private:
  View<const T, 2> a_;
  bool both_triangles_;
  double scale_;
  ResidualSums sums_;
};

template <class T>
class Residual<std::complex<T>> {
 public:
  Residual(const SymmetricInput<std::complex<T>>& input, const MatrixBatch& batch, Index m)
      : given_(input, batch, m) {
    const auto& a = given_.a;
    scale_ = residual_scale(
        View<const T, 2>::unchecked(&a(0, 0).re, a.shape(), {2 * a.stride(0), 2 * a.stride(1)}));
  }

  void add(Index i, Index j, std::complex<T> product) {
    for (int side = 0; side < (i == j ? 1 : 2); ++side) {
      const Parts<T> element = side == 0 ? given_.below(i, j) : given_.mirrored(i, j);
      sums_.add(element.re, product.real(), scale_);
      sums_.add(element.im, i == j ? 0 : product.imag(), scale_);
    }
  }
  T ratio() const { return sums_.ratio<T>(given_.a.shape(0)); }

 private:
  hermitian::Given<T> given_;
  double scale_;
  ResidualSums sums_;
};

template <class T>
void solve_with_lapack(int threads, const View<const T, 2>& lower, const View<const T, 2>& b,
                       const View<T, 2>& x) {
  const Index order = lower.shape(0);
  const DenseFactor<T> dense(lower);
  const bool conjugated = dense.matrix().transposed;
  std::vector<T> buffer(order * std::min(kLapackColumns, b.shape(1)));
  for (Index first = 0; first < b.shape(1); first += kLapackColumns) {
    const Index columns = std::min(kLapackColumns, b.shape(1) - first);
    const auto sides = View<T, 2>::unchecked(buffer.data(), {order, columns}, {1, order});
    fill(sides, [&](Index i, Index j) { return conjugate_if(conjugated, b(i, first + j)); });
    Lapack<T>(threads).solve(dense.matrix(), order, buffer.data(), columns);
    fill(x.slice(1, first, first + columns),
         [&](Index i, Index j) { return conjugate_if(conjugated, sides(i, j)); });
  }
}

template <class T>
void residual_with_lapack(int threads, const View<const T, 2>& lower, Residual<T>& sums) {
  const Index order = lower.shape(0);
  const DenseFactor<T> dense(lower);
  std::vector<T> buffer(order * kLapackColumns);
  for (Index first = 0; first < order; first += kLapackColumns) {
    const Index columns = std::min(kLapackColumns, order - first);
    Lapack<T>(threads).multiply_back(dense.matrix(), order, first, columns, buffer.data());
    const ColumnMajor<T> product{buffer.data(), order - first};
    for (Index i = first; i < order; ++i) {
      for (Index j = first; j < first + columns && j <= i; ++j) {
        sums.add(i, j, conjugate_if(dense.matrix().transposed, product(i - first, j - first)));
      }
    }
  }
}

template <class T>
class Engine final : public CholeskyEngine<T> {
  using Real = RealOf<T>;

 public:
  explicit Engine(InstructionSet set) : kernels_(cholesky_kernels<T>(set)) {}

  void factor(const Device& device, const Factoring<T>& job) const override {
    share_out(device, job.batch, 1, [&](IndexRange run, int threads) {
      const bool fills_lanes = 2 * (run.end - run.begin) > kernels_.lanes;
      if (job.batch.order_of(run.begin) <=
          (fills_lanes ? kHighestOrderAcross : kHighestOrderAlwaysAcross)) {
        return kernels_.factor_across(job, run);
      }
      for (Index m = run.begin; m < run.end; ++m) {
        job.status[job.batch.item(m)] = factor_one(threads, job, m);
      }
    });
  }

  void solve(const Device& device, const Factors<T>& factors, View<const T, 3> b,
             View<T, 3> x) const override {
    share_out(device, factors.batch, b.shape(2), [&](IndexRange run, int threads) {
      const bool fills_more_lanes =
          std::min<Index>(run.end - run.begin, kernels_.lanes) > b.shape(2);
      if (factors.batch.order_of(run.begin) <= kHighestOrderAcross && fills_more_lanes) {
        return kernels_.solve_across(factors, b, x, run);
      }
      for (Index m = run.begin; m < run.end; ++m) {
        if (factors.failed(m)) {
          fill(factors.batch.sides(x, m), [](Index, Index) { return T{0}; });
        } else {
          solve_one(threads, factors[m], factors.batch.sides(b, m), factors.batch.sides(x, m));
        }
      }
    });
  }

  void logdet(const Device& device, const Factors<T>& factors, Real* results) const override {
    share_out(device, factors.batch, 1, [&](IndexRange run, int) {
      for (Index m = run.begin; m < run.end; ++m) {
        const View<const T, 2> lower = factors[m];
        double sum = 0;
        for (Index i = 0; i < lower.shape(0); ++i) sum += std::log(double{std::real(lower(i, i))});
        results[factors.batch.item(m)] = static_cast<Real>(2 * sum);
      }
    });
  }

  void residual(const Device& device, const Factors<T>& factors, const SymmetricInput<T>& input,
                Real* results) const override {
    share_out(device, factors.batch, 1, [&](IndexRange run, int threads) {
      for (Index m = run.begin; m < run.end; ++m) {
        Residual<T> sums(input, factors.batch, m);
        if (factors.batch.order_of(m) <= kHighestOrderInCache) {
          residual_in_cache(factors[m], sums);
        } else {
          residual_with_lapack(threads, factors[m], sums);
        }
        results[factors.batch.item(m)] = sums.ratio();
      }
    });
  }

 private:
  // Calls `work` on runs of matrices of one order. Threads take a run each, unless the matrices
  // are large or there is only one: then `work` gets the threads.
  void share_out(const Device& device, const MatrixBatch& batch, Index columns,
                 FunctionRef<void(IndexRange run, int threads)> work) const {
    const bool together = batch.order > kHighestOrderInCache || batch.count == 1;
    const Index unit = batch.order <= kHighestOrderAcross ? kernels_.lanes : 1;
    const Index grain = kElementsPerTask / (unit * batch.order * std::max(batch.order, columns));
    const auto work_on_units = [&](Index first_unit, Index end_unit) {
      const FlushDenormals flush;
      const Index end = std::min(end_unit * unit, batch.count);
      for (IndexRange run{0, first_unit * unit}; run.end < end;) {
        run = {run.end, batch.ragged ? run.end : end};
        while (run.end < end && batch.order_of(run.end) == batch.order_of(run.begin)) ++run.end;
        work(run, together ? device.threads() : 1);
      }
    };
    parallel_for(together ? 1 : device.threads(), divide_up(batch.count, unit), grain,
                 std::cref(work_on_units));
  }

  CholeskyStatus factor_one(int threads, const Factoring<T>& job, Index m) const {
    const View<const T, 2> a = job.batch.square(job.input.squares, m);
    const View<T, 2> lower = job.batch.square(job.lower, m);
    const Index order = a.shape(0);
    const bool large = order > kHighestOrderInCache;
    ColumnMajor<T> matrix = large ? as_column_major(lower) : ColumnMajor<T>();
    std::optional<Work<T>> work;
    if (!matrix.data) matrix = work.emplace(order).matrix();

    std::vector<T> slack(job.input.both_triangles ? order : 0);
    for (Index i = 0; i < std::ssize(slack); ++i) {
      slack[i] = in_each_part<T>(symmetry_slack(std::real(a(i, i))));
    }
    const Gathering<T> gathering{a, slack.empty() ? nullptr : slack.data(), matrix,
                                 job.input.transposed};
    const auto gather = [&](IndexRange rows, IndexRange columns) {
      return kernels_.gather(gathering, rows, columns);
    };
    const auto scatter = [&](IndexRange rows) { kernels_.scatter(matrix, lower, rows); };
    CholeskyStatus status = kNotSymmetric;
    if (large) {
      status = factor_large<T>(threads, {matrix, order, gather, scatter});
    } else if (gather({0, order}, {0, order})) {
      status = kernels_.factor_one(matrix, order);
      if (status == 0) scatter({0, order});
    }
    if (status != 0)
      fill(lower, [](Index i, Index j) { return j <= i ? failed_element<T>() : T{0}; });
    return status;
  }

  void solve_one(int threads, const View<const T, 2>& lower, const View<const T, 2>& b,
                 const View<T, 2>& x) const {
    if (lower.shape(0) > kHighestOrderInCache) return solve_with_lapack(threads, lower, b, x);
    if (threads == 1) return kernels_.solve_one(lower, b, x);
    const Index lanes = kernels_.lanes;
    parallel_for(threads, divide_up(b.shape(1), lanes), kElementsPerTask / lower.size(),
                 [&](Index begin, Index end) {
                   const FlushDenormals flush;
                   const Index last = std::min(end * lanes, b.shape(1));
                   kernels_.solve_one(lower, b.slice(1, begin * lanes, last),
                                      x.slice(1, begin * lanes, last));
                 });
  }

  void residual_in_cache(const View<const T, 2>& lower, Residual<T>& sums) const {
    const Index order = lower.shape(0);
    const Work<T> work(order + 1);
    kernels_.gather({lower, nullptr, work.matrix()}, {0, order}, {0, order});
    T* product = &work.matrix()(0, order);
    for (Index j = 0; j < order; ++j) {
      kernels_.multiply_back(work.matrix(), order, j, product);
      for (Index i = j; i < order; ++i) sums.add(i, j, product[i]);
    }
  }

  CholeskyKernels<T> kernels_;
};

}  // namespace

template <class T>
std::unique_ptr<CholeskyEngine<T>> make_cholesky_engine(InstructionSet set) {
  return std::make_unique<Engine<T>>(set);
}

template std::unique_ptr<CholeskyEngine<float>> make_cholesky_engine(InstructionSet);
template std::unique_ptr<CholeskyEngine<double>> make_cholesky_engine(InstructionSet);
template std::unique_ptr<HermitianEngine<float>> make_cholesky_engine(InstructionSet);
template std::unique_ptr<HermitianEngine<double>> make_cholesky_engine(InstructionSet);

}  // namespace lagwise::cpu
