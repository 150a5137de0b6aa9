#pragma once

#include "steps/step.hpp"

namespace lagwise::steps {

extern const StepKind kGainStep;

}  // namespace lagwise::steps
