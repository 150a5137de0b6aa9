// Vertical and diversity stacks of the records of one source point.
#pragma once

#include "steps/step.hpp"

namespace lagwise::steps {

extern const StepKind kStackStep;

/// It takes the records that a stack would, but sums them only once they are correlated.
inline constexpr options::Option kSeparate{
    .name = "separate",
    .help = "Give a record for each vibrator, from the coded sweeps of each point or `stack`",
    .needs = "ground-force",
    .excludes = "diversity"};

}  // namespace lagwise::steps
