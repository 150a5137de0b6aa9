// From a back end's candidates to the peaks that a caller gets.
#pragma once

#include "core/channels/template_matching.hpp"
#include "lagwise/template_matcher.hpp"

namespace lagwise::detail {

void check_peak_options(const PeakOptions& options);

/// Leaves the candidates that no neighbour beats, in order of row and lag.
template <class T>
void keep_local_maxima(std::vector<Candidate<T>>& candidates, PeakRule<T> rule);

/// Takes those maxima from the highest down, and drops any within `separation` of one taken.
template <class T>
void keep_apart(std::vector<Candidate<T>>& peaks, PeakRule<T> rule, Index separation);

}  // namespace lagwise::detail
