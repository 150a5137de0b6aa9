#pragma once

#include <memory>

#include "core/memory/accelerator.hpp"

namespace lagwise::cuda {

/// The memory, streams and events of one card.
std::shared_ptr<detail::Accelerator> make_accelerator(int ordinal);

/// Frees idle memory until that many bytes fit, or throws with the sizes asked for and free.
void make_room(detail::Accelerator& gpu, Index bytes);

/// Memory that kernels on any stream may read, and that is freed only once they have ended.
detail::Block allocate_table(int ordinal, Index bytes);

}  // namespace lagwise::cuda
