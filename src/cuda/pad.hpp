#pragma once

#include "core/padding.hpp"

namespace lagwise::cuda {

/// Queues the padding on the current GPU.
void pad(const detail::Padding& padding, Stream stream);

}  // namespace lagwise::cuda
