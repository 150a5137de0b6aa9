#pragma once

#include "survey/inputs.hpp"
#include "survey/source_points.hpp"

namespace lagwise::survey {

/// Matches the records' traces by receiver, else by channel, and auxiliary ones by their codes.
/// The rows keep the records' order of traces. Throws if that is ambiguous, or if traces of one
/// receiver differ in length or delay, or those of one record in their source point.
Matching match_traces(const Shots& shots, Inputs& inputs, bool drops_auxiliary,
                      bool allows_mixed_points);

}  // namespace lagwise::survey
