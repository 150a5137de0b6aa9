// Vertical and diversity stacks of the records of one source point.
#pragma once

#include "steps/step.hpp"

namespace lagwise::steps {

extern const StepKind kStackStep;

}  // namespace lagwise::steps
