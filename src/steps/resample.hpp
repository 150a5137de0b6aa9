// Keeps every Nth sample, behind a zero-phase anti-alias filter.
#pragma once

#include "steps/step.hpp"

namespace lagwise::steps {

extern const StepKind kResampleStep;

}  // namespace lagwise::steps
