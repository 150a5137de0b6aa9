// Banks and connection tables.
#pragma once

#include "core/channels/engine.hpp"
#include "cpu/correlation/transform_filter.hpp"

namespace lagwise::cpu {

template <class T>
std::unique_ptr<detail::ChannelKernel<T>> make_channel_kernel(
    const TransformKit<T>& kit, const detail::ChannelPlan& plan,
    const detail::CompactTable& compact, std::span<const detail::Filter> filters);

}  // namespace lagwise::cpu
