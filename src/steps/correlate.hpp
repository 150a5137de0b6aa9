// Correlates each record through its own filter, and sums what a group's records give.
#pragma once

#include "lagwise/correlator.hpp"
#include "steps/step.hpp"

namespace lagwise::steps {

extern const StepKind kCorrelateStep;

/// What a job's correlation does to each trace.
struct CorrelationShape {
  Index taps = 0;
  CorrelatorOptions options;
};

/// For traces of `samples` samples. Throws if the steps have no correlation.
CorrelationShape correlation_shape(const std::vector<std::unique_ptr<Step>>& steps, Index samples);

}  // namespace lagwise::steps
