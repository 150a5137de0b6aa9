#include "core/cholesky/hermitian.hpp"

#include <numeric>
#include <vector>

#include "core/threads/parallel.hpp"
#include "cpu/cholesky/engine.hpp"
#include "cpu/flush_denormals.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

constexpr Index kElementsPerTask = Index{1} << 14;
constexpr Index kRowsPerTask = 16;
// From this order on, a column has work enough for several threads.
constexpr Index kLowestSharedOrder = 512;

struct OneThread {
  template <class Work>
  void for_each(Index count, const Work& work) const {
    for (Index i = 0; i < count; ++i) work(i);
  }

  template <class Term>
  double sum(Index count, const Term& term) const {
    double total = 0;
    for (Index i = 0; i < count; ++i) total += term(i);
    return total;
  }
};

/// Gives the bits of `OneThread`.
struct SeveralThreads {
  template <class Work>
  void for_each(Index count, const Work& work) const {
    parallel_for(threads, count, grain, [&](Index begin, Index end) {
      const FlushDenormals flush;
      for (Index i = begin; i < end; ++i) work(i);
    });
  }

  template <class Term>
  double sum(Index count, const Term& term) const {
    std::vector<double> terms(count);
    for_each(count, [&](Index i) { terms[i] = term(i); });
    return std::accumulate(terms.begin(), terms.end(), 0.0);
  }

  int threads;
  Index grain;
};

SeveralThreads across(const Device& device, const MatrixBatch& batch) {
  return {device.threads(), kElementsPerTask / (batch.order * batch.order)};
}

/// Threads take a matrix each, unless a few large ones would leave some idle.
template <class Work>
void for_each_matrix(const Device& device, const MatrixBatch& batch, const Work& work) {
  if (batch.order < kLowestSharedOrder || batch.count >= device.threads()) {
    return across(device, batch).for_each(batch.count, [&](Index m) { work(OneThread(), m); });
  }
  const FlushDenormals flush;
  for (Index m = 0; m < batch.count; ++m) work(SeveralThreads{device.threads(), kRowsPerTask}, m);
}

template <class T>
class Engine final : public CholeskyEngine<std::complex<T>> {
  using Complex = std::complex<T>;

 public:
  void factor(const Device& device, const Factoring<Complex>& job) const override {
    for_each_matrix(device, job.batch,
                    [&](const auto& team, Index m) { hermitian::factor(team, job, m); });
  }

  void solve(const Device& device, const Factors<Complex>& factors, View<const Complex, 3> b,
             View<Complex, 3> x) const override {
    across(device, factors.batch).for_each(factors.batch.count * b.shape(2), [&](Index task) {
      hermitian::solve(OneThread(), factors, b, x, task);
    });
  }

  void logdet(const Device& device, const Factors<Complex>& factors, T* results) const override {
    across(device, factors.batch).for_each(factors.batch.count, [&](Index m) {
      hermitian::logdet(OneThread(), factors, results, m);
    });
  }

  void residual(const Device& device, const Factors<Complex>& factors,
                const SymmetricInput<Complex>& input, T* results) const override {
    for_each_matrix(device, factors.batch, [&](const auto& team, Index m) {
      hermitian::residual(team, factors, input, results, m);
    });
  }
};

}  // namespace

template <class T>
std::unique_ptr<HermitianEngine<T>> make_hermitian_engine() {
  return std::make_unique<Engine<T>>();
}

template std::unique_ptr<HermitianEngine<float>> make_hermitian_engine();
template std::unique_ptr<HermitianEngine<double>> make_hermitian_engine();

}  // namespace lagwise::cpu
