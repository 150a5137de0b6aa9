// NumPy's arrays: one trace, or traces by samples.
#pragma once

#include "formats/format.hpp"

namespace lagwise::formats {

extern const Format kNpy;

}  // namespace lagwise::formats
