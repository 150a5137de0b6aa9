#pragma once

#include "formats/format.hpp"

namespace lagwise::formats {

/// SEG-2, in either byte order.
extern const Format kSeg2;

}  // namespace lagwise::formats
