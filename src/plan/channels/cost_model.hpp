// Puts the prices of several inputs, links and outputs before the cost model of one correlation.
#pragma once

#include "core/channels/engine.hpp"

namespace lagwise::detail {

/// For each window of an item.
struct ChannelLoad {
  Index forward_transforms = 1;
  Index links = 1;
  Index outputs = 1;
};

/// Its time is that of a whole item.
CorrelationPlan choose_channel_plan(const CorrelationProblem& problem, const PriceList& price_list,
                                    ChannelLoad load, const CorrelatorOptions& options);

}  // namespace lagwise::detail
