#pragma once

#include <memory>

#include "core/accelerator.hpp"

namespace lagwise::cuda {

/// The memory, streams and events of one card.
std::shared_ptr<detail::Accelerator> make_accelerator(int ordinal);

}  // namespace lagwise::cuda
