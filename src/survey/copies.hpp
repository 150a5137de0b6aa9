// Finds records that were copied twice, and so would count twice in a stack.
#pragma once

#include "survey/source_points.hpp"

namespace lagwise::survey {

/// Puts each later copy in doubt. Only records whose numbers do not tell them apart are read. If
/// the survey `numbers_each` record, a fragment with another's number is doubted too. If it does
/// not, records that are all copies pass: their stack is that record.
void doubt_copies(const Shots& shots, Inputs& inputs, bool numbers_each);

}  // namespace lagwise::survey
