#pragma once

#include "core/padding.hpp"

namespace lagwise::reference {

void pad(const detail::Padding& padding);

}  // namespace lagwise::reference
