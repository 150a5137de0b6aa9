#pragma once

#include <memory>

#include "core/backend.hpp"

namespace lagwise::reference {

std::shared_ptr<detail::Backend> backend();

}  // namespace lagwise::reference
