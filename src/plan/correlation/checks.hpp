// What correlators of traces, of channels and of images, and template matchers, all check.
#pragma once

#include "lagwise/correlator.hpp"

namespace lagwise::detail {

/// Throws unless the lengths and options describe a correlation within the limits.
void check_correlation(Index samples, Index taps, const CorrelatorOptions& options);

/// Throws if a connection table cannot take such samples or that scale. `item` is "trace" or
/// "image".
void check_table(bool is_complex, Scale scale, const char* item);

}  // namespace lagwise::detail
