// The defining sum, for short filters and for few lags.
#pragma once

#include <memory>

#include "core/correlation.hpp"
#include "cpu/correlation/window_filter.hpp"

namespace lagwise::cpu {

double direct_nanoseconds(Index taps, Index lags, int lanes);

/// Cuts a direct plan into windows that stay in L1, as other methods are cut.
detail::CorrelationPlan with_direct_windows(detail::CorrelationPlan plan, int lanes);

template <class T>
std::unique_ptr<WindowFilter<T>> make_direct_filter(const RowRoutines<T>& code,
                                                    const detail::CorrelationPlan& plan,
                                                    std::span<const detail::Filter> filters);

}  // namespace lagwise::cpu
