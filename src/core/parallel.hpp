#pragma once

#include <functional>

#include "lagwise/shape.hpp"

namespace lagwise::detail {

/// Calls `work(begin, end)` on ranges that cover [0, count), from up to `threads` threads.
///
/// Ranges start long and shrink to `grain`, so a thread streams through memory and all finish
/// together. Work of at most one grain runs on the caller alone. Safe in a forked child.
void parallel_for(int threads, Index count, Index grain,
                  const std::function<void(Index begin, Index end)>& work);

}  // namespace lagwise::detail
