// Deconvolves each shot by the force that was measured, and separates vibrators that swept at once.
#pragma once

#include "steps/step.hpp"

namespace lagwise::steps {

extern const StepKind kGroundForceStep;

}  // namespace lagwise::steps
