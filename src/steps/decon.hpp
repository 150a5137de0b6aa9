// Spiking and gapped predictive deconvolution.
#pragma once

#include "steps/step.hpp"

namespace lagwise::steps {

extern const StepKind kDeconStep;

}  // namespace lagwise::steps
