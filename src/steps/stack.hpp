// Vertical and diversity stacks of the records of one source point.
#pragma once

#include "steps/step.hpp"

namespace lagwise::steps {

extern const StepKind kStackStep;

inline constexpr options::Option kStack{
    .name = "stack",
    .value = "N|source",
    .help = "First take the mean of every N records, or of those of each source point",
    .type = options::Type::integer,
    .range = {1, 1024},
    .words = "source"};

}  // namespace lagwise::steps
