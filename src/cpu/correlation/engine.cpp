#include "cpu/correlation/engine.hpp"

#include "cpu/correlation/direct_filter.hpp"
#include "cpu/correlation/kernel.hpp"
#include "cpu/correlation/transform_filter.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

template <class T>
std::vector<int> radices_in(const InnerPasses<T>& passes) {
  std::vector<int> radices;
  for (int radix = 2; radix <= kLargestRadix; ++radix) {
    if (passes.middle[radix].forward != nullptr) radices.push_back(radix);
  }
  return radices;
}

template <class T>
class Engine final : public CorrelationEngine<T> {
 public:
  explicit Engine(InstructionSet set)
      : code_{outer_passes<T>(set), inner_passes<T>(set), row_routines<T>(set)},
        catalogue_(code_.rows.lanes, sizeof(T), radices_in(code_.inner)) {}

  std::span<const Transform> transforms() const override { return catalogue_.transforms(); }

  double direct_nanoseconds(Index taps, Index lags) const override {
    return cpu::direct_nanoseconds(taps, lags, code_.rows.lanes);
  }

  double element_nanoseconds() const override { return 0.015 * sizeof(T); }

  std::unique_ptr<CorrelationKernel<T>> compile(const CorrelationPlan& plan,
                                                std::span<const Filter> filters) const override {
    if (plan.method == Method::direct) {
      const CorrelationPlan windows = with_direct_windows(plan, code_.rows.lanes);
      return make_kernel<T>(
          {code_.rows, windows, make_direct_filter(code_.rows, windows, filters), filters});
    }
    const Radices radices = catalogue_.radices_of(plan.transform);
    return make_kernel<T>(
        {code_.rows, plan, make_transform_filter(code_, plan, radices, filters), filters});
  }

 private:
  VectorCode<T> code_;
  RadixCatalogue catalogue_;
};

}  // namespace

template <class T>
std::unique_ptr<CorrelationEngine<T>> make_correlation_engine(InstructionSet set) {
  return std::make_unique<Engine<T>>(set);
}

template std::unique_ptr<CorrelationEngine<float>> make_correlation_engine(InstructionSet);
template std::unique_ptr<CorrelationEngine<double>> make_correlation_engine(InstructionSet);

}  // namespace lagwise::cpu
