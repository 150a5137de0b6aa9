#include "cpu/correlation/engine.hpp"

#include "cpu/correlation/direct_filter.hpp"
#include "cpu/correlation/kernel.hpp"
#include "cpu/correlation/transform_filter.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

template <class T>
class Engine final : public CorrelationEngine<T> {
 public:
  explicit Engine(InstructionSet set) : kit_(TransformKit<T>::of(set)) {}

  std::span<const Transform> transforms() const override { return kit_.catalogue.transforms(); }

  double direct_nanoseconds(Index taps, Index lags) const override {
    return cpu::direct_nanoseconds(taps, lags, kit_.code.rows.lanes);
  }

  double element_nanoseconds() const override { return 0.015 * sizeof(T); }

  std::unique_ptr<CorrelationKernel<T>> compile(const CorrelationPlan& plan,
                                                std::span<const Filter> filters) const override {
    if (plan.method == Method::direct) {
      const CorrelationPlan windows = with_direct_windows(plan, kit_.code.rows.lanes);
      return make_kernel<T>(
          {kit_.code.rows, windows, make_direct_filter(kit_.code.rows, windows, filters), filters});
    }
    return make_kernel<T>(
        {kit_.code.rows, plan, std::make_unique<TransformFilter<T>>(kit_, plan, filters), filters});
  }

 private:
  const TransformKit<T>& kit_;
};

}  // namespace

template <class T>
std::unique_ptr<CorrelationEngine<T>> make_correlation_engine(InstructionSet set) {
  return std::make_unique<Engine<T>>(set);
}

template std::unique_ptr<CorrelationEngine<float>> make_correlation_engine(InstructionSet);
template std::unique_ptr<CorrelationEngine<double>> make_correlation_engine(InstructionSet);

}  // namespace lagwise::cpu
