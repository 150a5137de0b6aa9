// Chooses how to compute a correlation. Nothing is timed, and neither the batch size nor the
// thread count is known here, so the same shapes always give the same plan and the same bits.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/correlation/engine.hpp"

namespace lagwise::detail {

/// What a back end charges, in nanoseconds.
struct Prices {
  std::span<const Transform> transforms;
  std::function<double(const CorrelationProblem&)> direct;
  double element = 0;
  /// Where filters are data: the part of a window's time that transforming one takes.
  double filter_share = 0;
};

template <class T>
Prices prices_of(const CorrelationEngine<T>& engine) {
  return {
      engine.transforms(),
      [&engine](const CorrelationProblem& problem) { return engine.direct_nanoseconds(problem); },
      engine.element_nanoseconds()};
}

/// The cheapest plan that `options.method` and `options.longest_transform` allow. With
/// `shorter_traces`, it also serves every trace of fewer samples.
CorrelationPlan choose_plan(const CorrelationProblem& problem, const Prices& prices,
                            const CorrelatorOptions& options, bool shorter_traces = false);

std::string describe(const CorrelationPlan& plan);

}  // namespace lagwise::detail
