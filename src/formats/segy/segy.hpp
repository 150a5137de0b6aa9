// SEG-Y, and Seismic Unix's files, which are its traces without a file header.
#pragma once

#include "formats/format.hpp"

namespace lagwise::formats {

extern const Format kSegy;
extern const Format kSu;

}  // namespace lagwise::formats
