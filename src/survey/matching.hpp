#pragma once

#include "survey/inputs.hpp"
#include "survey/source_points.hpp"

namespace lagwise::survey {

/// Matches the records' traces by receiver, else by channel, and auxiliary ones by their codes.
/// The rows keep the records' order of traces. Throws if that is ambiguous, or if traces of one
/// receiver differ in length or delay.
Matching match_traces(const Shots& shots, Inputs& inputs, bool drops_auxiliary);

}  // namespace lagwise::survey
