#include <bit>

#include "core/cholesky/hermitian.hpp"
#include "cuda/cholesky/engine.hpp"
#include "cuda/cholesky/kernels.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda {
namespace {

using namespace detail;

constexpr int kThreads = 256;
constexpr Index kHighestOrderInWarp = 64;

/// The threads on one task: some lanes of a warp, or the whole block.
struct Threads {
  LAGWISE_DEVICE int lane() const { return threadIdx.x & (size - 1); }
  LAGWISE_DEVICE void sync() const { size > kWarp ? __syncthreads() : Team(size).sync(); }

  template <class Work>
  LAGWISE_DEVICE void for_each(Index count, const Work& work) const {
    sync();
    for (Index i = lane(); i < count; i += size) work(i);
    sync();
  }

  template <class Term>
  LAGWISE_DEVICE double sum(Index count, const Term& term) const {
    __shared__ double of_warps[kThreads / kWarp];
    double total = 0;
    for_each(count, [&](Index i) { total += term(i); });
    if (size <= kWarp) return Team(size).sum(total);
    total = Team(kWarp).sum(total);
    if (lane() % kWarp == 0) of_warps[lane() / kWarp] = total;
    sync();
    total = 0;
    for (const double part : of_warps) total += part;
    return total;
  }

  int size;
};

// Team::for_each_item also serves a team that is a whole block.
template <class T>
__global__ void __launch_bounds__(kThreads)
    solve_each(const Threads team, const Factors<std::complex<T>> factors,
               const View<const std::complex<T>, 3> b, const View<std::complex<T>, 3> x) {
  Team(team.size).for_each_item(factors.batch.count * b.shape(2),
                                [&](Index task) { hermitian::solve(team, factors, b, x, task); });
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    logdet_each(const Threads team, const Factors<std::complex<T>> factors, T* results) {
  Team(team.size).for_each_item(factors.batch.count,
                                [&](Index m) { hermitian::logdet(team, factors, results, m); });
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    residual_each(const Threads team, const Factors<std::complex<T>> factors,
                  const SymmetricInput<std::complex<T>> input, T* results) {
  Team(team.size).for_each_item(
      factors.batch.count, [&](Index m) { hermitian::residual(team, factors, input, results, m); });
}

template <class T>
class Engine final : public HermitianEngine<T> {
  using Complex = std::complex<T>;

 public:
  explicit Engine(const Card& card) : workspace_(card) {}

  void factor(const Device& device, const Factoring<Complex>& job) const override {
    factor_batch(workspace_, device.stream(), parts_of(job));
  }

  void solve(const Device& device, const Factors<Complex>& factors, View<const Complex, 3> b,
             View<Complex, 3> x) const override {
    run(solve_each<T>, device, factors.batch, b.shape(2), factors, b, x);
  }

  void logdet(const Device& device, const Factors<Complex>& factors, T* results) const override {
    run(logdet_each<T>, device, factors.batch, 1, factors, results);
  }

  void residual(const Device& device, const Factors<Complex>& factors,
                const SymmetricInput<Complex>& input, T* results) const override {
    run(residual_each<T>, device, factors.batch, 1, factors, input, results);
  }

  bool any_failed(const Device& device, const CholeskyStatus* status, Index count) const override {
    const CurrentDevice current(workspace_.card().ordinal);
    return CholeskyResults<T>{workspace_, device.stream()}.any_failed(status, count);
  }

 private:
  template <class Kernel, class... Arguments>
  void run(Kernel kernel, const Device& device, const MatrixBatch& batch, Index tasks_per_matrix,
           const Arguments&... arguments) const {
    const CurrentDevice current(workspace_.card().ordinal);
    const auto lanes = std::bit_ceil(std::clamp<std::uint64_t>(batch.order / 2, 1, kWarp));
    const int size = batch.order > kHighestOrderInWarp ? kThreads : static_cast<int>(lanes);
    launch(kernel, grid_for(workspace_.card(), batch.count * tasks_per_matrix, size, kThreads),
           device.stream(), Threads{size}, arguments...);
  }

  Workspace workspace_;
};

}  // namespace

template <class T>
std::unique_ptr<HermitianEngine<T>> make_hermitian_engine(const Card& card) {
  return std::make_unique<Engine<T>>(card);
}

template std::unique_ptr<HermitianEngine<float>> make_hermitian_engine(const Card&);
template std::unique_ptr<HermitianEngine<double>> make_hermitian_engine(const Card&);

}  // namespace lagwise::cuda
