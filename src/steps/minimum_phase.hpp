// Gives the wavelet that correlation leaves minimum phase.
#pragma once

#include "steps/step.hpp"

namespace lagwise::steps {

extern const StepKind kMinimumPhaseStep;

}  // namespace lagwise::steps
