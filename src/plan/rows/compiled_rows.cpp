#include "plan/rows/compiled_rows.hpp"

#include <fmt/format.h>

#include "core/backend.hpp"
#include "plan/correlation/cost_model.hpp"
#include "plan/correlation/lag_algebra.hpp"

namespace lagwise::detail {
namespace {

// A real transform holds half as many complex samples. Only a right-angle one can take them.
std::vector<Transform> for_complex_samples(std::span<const Transform> real) {
  std::vector<Transform> halves;
  for (const Transform& each : real) {
    if (!each.cyclic) halves.push_back({each.length / 2, false, each.nanoseconds});
  }
  return halves;
}

template <class T>
RowPlan plan_rows(const RowEngine<T>& engine, int parts, Index samples, Index taps,
                  const CorrelatorOptions& options, RowUse use) {
  // Data is not folded onto the period as a planned filter is. It meets the trace's repeats.
  const bool any_period = use == RowUse::shorter_traces || (options.circular && taps > samples);
  const Reduction reduction = reduce(samples, taps, options, any_period);

  Prices prices{engine.transforms(),
                [&](const CorrelationProblem& problem) {
                  return parts * parts * engine.direct_nanoseconds(problem);
                },
                parts * engine.element_nanoseconds(), use == RowUse::pairs ? 0.5 : 0};
  std::vector<Transform> halves;
  if (parts == 2) prices.transforms = halves = for_complex_samples(prices.transforms);

  RowPlan plan{choose_plan(reduction.problem, prices, options, any_period)};
  plan.parts = parts;
  plan.filter_samples = taps;
  plan.first_tap = reduction.first_tap;
  plan.convolves = options.operation == Operation::convolve;
  plan.filter_norm_power = options.scale == Scale::none     ? 0
                           : options.scale == Scale::energy ? 2
                                                            : 1;
  if (use == RowUse::autocorrelation) {
    if (std::exchange(plan.divide_by_norm, false)) plan.filter_norm_power = 2;
    plan.window_is_filter = plan.method == Method::one_transform && !plan.convolves &&
                            plan.taps == samples && plan.window_start(0, 0) == 0 &&
                            (plan.periodic ? plan.transform.cyclic : plan.sample_end() >= samples);
  }
  return plan;
}

}  // namespace

template <class T>
CompiledRows<T>::CompiledRows(const Device& device, Index samples, Index taps,
                              const CorrelatorOptions& options, RowUse use)
    : filter_samples_(taps), lags_(resolve_lags(samples, taps, options)) {
  const RowEngine<PartOf<T>>& engine = *device.backend().engines<PartOf<T>>().rows;
  plan_ = plan_rows(engine, kIsComplex<T> ? 2 : 1, samples, taps, options, use);
  kernel_ = engine.compile(plan_);
}

template <class T>
std::string CompiledRows<T>::explain() const {
  return fmt::format("{}; {}", describe(plan_), kernel_->describe());
}

template class CompiledRows<float>;
template class CompiledRows<double>;
template class CompiledRows<std::complex<float>>;
template class CompiledRows<std::complex<double>>;

}  // namespace lagwise::detail
