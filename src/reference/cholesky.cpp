#include "reference/cholesky.hpp"

#include <vector>

#include "core/cholesky/rules.hpp"

namespace lagwise::reference {
namespace {

using namespace detail;

template <class T>
class Engine final : public CholeskyEngine<T> {
  using Real = typename Cholesky<T>::Real;
  static constexpr bool kIsReal = std::is_same_v<T, Real>;
  using Exact = std::conditional_t<kIsReal, double, std::complex<double>>;

 public:
  void factor(const Device&, const Factoring<T>& job) const override {
    for (Index m = 0; m < job.batch.count; ++m) {
      const Index n = job.batch.order_of(m);
      std::vector<Exact> elements(n * n);
      const View<Exact, 2> exact(elements, {n, n});
      const CholeskyStatus status =
          factor_one(job.input, job.batch.square(job.input.squares, m), exact);
      job.status[job.batch.item(m)] = status;
      const View<T, 2> lower = job.batch.square(job.lower, m);
      for (Index i = 0; i < n; ++i) {
        for (Index j = 0; j < n; ++j) {
          lower(i, j) = static_cast<T>(exact(i, j));
          if (status != 0 && j <= i) lower(i, j) *= kNotANumber<Real>;
        }
      }
    }
  }

  void solve(const Device&, const Factors<T>& factors, View<const T, 3> b,
             View<T, 3> x) const override {
    for (Index m = 0; m < factors.batch.count; ++m) {
      const View<const T, 2> from = factors.batch.sides(b, m);
      const View<T, 2> to = factors.batch.sides(x, m);
      std::vector<Exact> column(from.shape(0));
      for (Index c = 0; c < from.shape(1); ++c) {
        if (!factors.failed(m)) {
          for (Index i = 0; i < from.shape(0); ++i) column[i] = from(i, c);
          solve_one(factors[m], column);
        }
        for (Index i = 0; i < from.shape(0); ++i) to(i, c) = static_cast<T>(column[i]);
      }
    }
  }

  void logdet(const Device&, const Factors<T>& factors, Real* results) const override {
    for (Index m = 0; m < factors.batch.count; ++m) {
      const View<const T, 2> l = factors[m];
      double sum = 0;
      for (Index i = 0; i < l.shape(0); ++i) sum += 2 * std::log(double{std::real(l(i, i))});
      results[factors.batch.item(m)] = static_cast<Real>(sum);
    }
  }

  void residual(const Device&, const Factors<T>& factors, const SymmetricInput<T>& input,
                Real* results) const override {
    for (Index m = 0; m < factors.batch.count; ++m) {
      const View<const T, 2> a = factors.batch.square(input.squares, m);
      const View<const T, 2> l = factors[m];
      const Index n = l.shape(0);
      double largest = std::numeric_limits<double>::min();
      for (Index i = 0; i < n; ++i) largest = std::fmax(largest, std::abs(a(i, i)));
      ResidualSums sums;
      for (Index i = 0; i < n; ++i) {
        for (Index j = 0; j < n; ++j) {
          Exact product = 0;
          for (Index k = 0; k <= std::min(i, j); ++k)
            product += Exact(l(i, k)) * conjugate(l(j, k));
          const Exact wanted = element(input, a, i, j);
          sums.add(std::real(wanted), std::real(product), 1 / largest);
          sums.add(std::imag(wanted), std::imag(product), 1 / largest);
        }
      }
      results[factors.batch.item(m)] = sums.ratio<Real>(n);
    }
  }

 private:
  static Exact conjugate(Exact value) {
    if constexpr (kIsReal) {
      return value;
    } else {
      return std::conj(value);
    }
  }

  /// Of the whole matrix that `a` stands for.
  static Exact element(const SymmetricInput<T>& input, const View<const T, 2>& a, Index i,
                       Index j) {
    if (input.both_triangles) return a(i, j);
    if (i == j) return std::real(a(i, i)) + 0 * std::imag(a(i, i));
    const Exact stored = a(std::max(i, j), std::min(i, j));
    return (i < j) == input.transposed ? stored : conjugate(stored);
  }

  static bool is_symmetric(const View<const T, 2>& a) {
    for (Index i = 0; i < a.shape(0); ++i) {
      for (Index j = 0; j <= i; ++j) {
        const Real row = symmetry_slack(std::real(a(i, i)));
        const Real column = symmetry_slack(std::real(a(j, j)));
        if (differ(std::real(a(i, j)), std::real(a(j, i)), row, column)) return false;
        if (differ(std::imag(a(i, j)), -std::imag(a(j, i)), row, column)) return false;
      }
    }
    return true;
  }

  static CholeskyStatus factor_one(const SymmetricInput<T>& input, const View<const T, 2>& a,
                                   const View<Exact, 2>& l) {
    if (input.both_triangles && !is_symmetric(a)) return kNotSymmetric;
    for (Index i = 0; i < a.shape(0); ++i) {
      for (Index j = 0; j <= i; ++j) {
        Exact rest = 0.5 * element(input, a, i, j) + 0.5 * conjugate(element(input, a, j, i));
        for (Index k = 0; k < j; ++k) rest -= l(i, k) * conjugate(l(j, k));
        if (j == i && !is_good_pivot(static_cast<Real>(std::real(rest) + 0 * std::imag(rest)))) {
          return static_cast<CholeskyStatus>(i + 1);
        }
        l(i, j) = j == i ? std::sqrt(std::real(rest)) : rest / std::real(l(j, j));
      }
    }
    return 0;
  }

  static void solve_one(const View<const T, 2>& l, std::vector<Exact>& x) {
    const Index n = l.shape(0);
    for (Index i = 0; i < n; ++i) {
      for (Index k = 0; k < i; ++k) x[i] -= Exact(l(i, k)) * x[k];
      x[i] /= std::real(l(i, i));
    }
    for (Index i = n - 1; i >= 0; --i) {
      for (Index k = i + 1; k < n; ++k) x[i] -= conjugate(l(k, i)) * x[k];
      x[i] /= std::real(l(i, i));
    }
  }
};

}  // namespace

template <class T>
std::unique_ptr<CholeskyEngine<T>> make_cholesky_engine() {
  return std::make_unique<Engine<T>>();
}

template std::unique_ptr<CholeskyEngine<float>> make_cholesky_engine();
template std::unique_ptr<CholeskyEngine<double>> make_cholesky_engine();
template std::unique_ptr<HermitianEngine<float>> make_cholesky_engine();
template std::unique_ptr<HermitianEngine<double>> make_cholesky_engine();

}  // namespace lagwise::reference
