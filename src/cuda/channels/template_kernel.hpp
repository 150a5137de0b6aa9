// Normalised correlation with many templates.
#pragma once

#include "cuda/channels/match_job.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda {

/// `size_class` is null for the direct method.
template <class T>
std::unique_ptr<detail::TemplateKernel<T>> make_template_kernel(
    const Workspace& workspace, const MatchClass<T>* size_class,
    const detail::CorrelationPlan& plan, std::span<const detail::Filter> templates);

}  // namespace lagwise::cuda
