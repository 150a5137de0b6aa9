// Banks and connection tables.
#pragma once

#include "cuda/channels/channel_job.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda {

/// `size_class` is null for the direct method.
template <class T>
std::unique_ptr<detail::ChannelKernel<T>> make_channel_kernel(
    const Workspace& workspace, const ChannelClass<T>* size_class, const detail::ChannelPlan& plan,
    const detail::CompactTable& compact, std::span<const detail::Filter> filters);

}  // namespace lagwise::cuda
