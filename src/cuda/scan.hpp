#pragma once

#include "core/scan.hpp"
#include "lagwise/device.hpp"

namespace lagwise::cuda {

/// Queues the scan on the current GPU.
void scan(const detail::Scan& scan, Stream stream);

}  // namespace lagwise::cuda
