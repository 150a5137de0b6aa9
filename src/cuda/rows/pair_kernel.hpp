// Takes a batch of pairs to the transforms, or through the defining sum.
#pragma once

#include <optional>

#include "core/rows/engine.hpp"
#include "cuda/rows/pair_transform.hpp"

namespace lagwise::cuda {

/// For one real pair on a Hopper card.
double direct_pair_nanoseconds(const detail::CorrelationProblem& problem);

/// `transform` is empty for the direct method.
template <class T>
std::unique_ptr<detail::RowKernel<T>> make_pair_kernel(const Workspace& workspace,
                                                       const detail::RowPlan& plan,
                                                       std::optional<PairTransform<T>> transform);

template <class T>
void find_delays(const Workspace& workspace, const Device& device,
                 const detail::RowKernel<T>& kernel, const detail::DelayBatch<T>& batch);

}  // namespace lagwise::cuda
