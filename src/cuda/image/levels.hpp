// The peak and the norm of each image.
#pragma once

#include "cuda/image/task.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda::image {

/// What `Task::levels` should point to.
template <class T>
Scratch<Level> measure_levels(const Workspace& workspace, const Task<T>& task, int norm_power,
                              cudaStream_t stream);

}  // namespace lagwise::cuda::image
