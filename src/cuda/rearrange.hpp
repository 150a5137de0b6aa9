#pragma once

#include "lagwise/device.hpp"
#include "lagwise/operand.hpp"

namespace lagwise::cuda {

/// Queues a copy between two views of one shape on the current GPU, with any strides.
void rearrange(const detail::AnyView& from, const detail::AnyView& to, Stream stream);

}  // namespace lagwise::cuda
