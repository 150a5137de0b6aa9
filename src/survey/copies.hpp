// Finds records that were copied twice, and so would count twice in a stack.
#pragma once

#include "survey/source_points.hpp"

namespace lagwise::survey {

/// Puts each later copy in doubt, unless all the records are copies: their stack is that record.
/// Only records whose numbers do not tell them apart are read.
void doubt_copies(const Shots& shots, Inputs& inputs);

}  // namespace lagwise::survey
