#include "cuda/cholesky/engine.hpp"

#include "cuda/cholesky/kernels.hpp"

namespace lagwise::cuda {
namespace {

using namespace detail;

template <class T>
class Engine final : public CholeskyEngine<T> {
 public:
  explicit Engine(const Card& card) : workspace_(card) {}

  void factor(const Device& device, const Factoring<T>& job) const override {
    factor_batch(workspace_, device.stream(), job);
  }

  void solve(const Device& device, const Factors<T>& factors, View<const T, 3> b,
             View<T, 3> x) const override {
    const CurrentDevice current(workspace_.card().ordinal);
    if (suits_vendor(factors.batch))
      return solve_by_vendor(workspace_, device.stream(), factors, b, x);
    own(device).solve(factors, b, x);
  }

  void logdet(const Device& device, const Factors<T>& factors, T* results) const override {
    const CurrentDevice current(workspace_.card().ordinal);
    own(device).logdet(factors, results);
  }

  void residual(const Device& device, const Factors<T>& factors, const SymmetricInput<T>& input,
                T* results) const override {
    const CurrentDevice current(workspace_.card().ordinal);
    own(device).residual(factors, input, results);
  }

  bool any_failed(const Device& device, const CholeskyStatus* status, Index count) const override {
    const CurrentDevice current(workspace_.card().ordinal);
    return own(device).any_failed(status, count);
  }

 private:
  CholeskyResults<T> own(const Device& device) const { return {workspace_, device.stream()}; }

  Workspace workspace_;
};

}  // namespace

template <class T>
std::unique_ptr<CholeskyEngine<T>> make_cholesky_engine(const Card& card) {
  return std::make_unique<Engine<T>>(card);
}

template std::unique_ptr<CholeskyEngine<float>> make_cholesky_engine(const Card&);
template std::unique_ptr<CholeskyEngine<double>> make_cholesky_engine(const Card&);

}  // namespace lagwise::cuda
