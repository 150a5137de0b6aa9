#pragma once

#include "formats/format.hpp"

namespace lagwise::formats {

extern const Format kListFormat;

}  // namespace lagwise::formats
