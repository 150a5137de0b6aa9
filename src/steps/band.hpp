// A zero-phase band with cosine ramps.
#pragma once

#include "steps/step.hpp"

namespace lagwise::steps {

extern const StepKind kBandStep;

}  // namespace lagwise::steps
