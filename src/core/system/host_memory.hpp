#pragma once

#include "lagwise/shape.hpp"

namespace lagwise::detail {

/// The physical memory that nothing uses now.
Index free_host_bytes();

}  // namespace lagwise::detail
