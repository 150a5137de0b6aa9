#pragma once

#include "lagwise/shape.hpp"

namespace lagwise::detail {

/// The physical memory that nothing uses now.
Index free_host_bytes();

/// A hint for a large block that has not been touched yet. It saves page faults and TLB misses.
void prefer_huge_pages(void* data, Index bytes);

}  // namespace lagwise::detail
