#pragma once

#include "formats/format.hpp"

namespace lagwise::formats {

/// Demultiplexed SEG-D, of revisions 0 to 3.1.
extern const Format kSegd;

}  // namespace lagwise::formats
