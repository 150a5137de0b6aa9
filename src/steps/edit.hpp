// Removes spikes and hum from each record, before the stack.
#pragma once

#include "steps/step.hpp"

namespace lagwise::steps {

extern const StepKind kEditStep;

}  // namespace lagwise::steps
