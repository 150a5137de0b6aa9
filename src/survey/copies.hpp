// Finds records that were copied twice, whole or in part, and so would count twice in a stack.
#pragma once

#include "survey/source_points.hpp"

namespace lagwise::survey {

/// Whether it is too small to be a record, beside a whole one of that many traces.
inline bool is_fragment(const Shot& shot, Index whole_traces) {
  return 2 * shot.traces < whole_traces;
}

/// Puts each later copy in doubt. Only records whose numbers do not tell them apart are read. If
/// the survey `numbers_each` record, a fragment with another's number is doubted too. If it does
/// not, records that are all copies pass: their stack is that record.
void doubt_copies(const Shots& shots, Inputs& inputs, bool numbers_each);

}  // namespace lagwise::survey
