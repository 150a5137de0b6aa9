#pragma once

#include "formats/format.hpp"

namespace lagwise::formats {

/// miniSEED 2 and 3. A trace is a gapless run of one channel's records.
extern const Format kMseed;

}  // namespace lagwise::formats
