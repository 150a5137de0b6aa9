// Checks the options of a PairCorrelator, and turns them into a transform length and tables.
#pragma once

#include "core/pairs/engine.hpp"

namespace lagwise::detail {

/// Without `pairs`, for all of them.
PairPlan plan_pairs(Index samples, const std::vector<ChannelPair>* pairs,
                    const PairOptions& options, Index element_bytes);

}  // namespace lagwise::detail
