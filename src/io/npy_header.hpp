#pragma once

#include <span>

#include "io/byte_input.hpp"
#include "io/formats.hpp"

namespace lagwise::io {

/// The header of a row-major array. Its size does not depend on the shape, so it can be rewritten.
Bytes make_npy_header(SampleEncoding encoding, Index traces, Index samples, bool one_dimensional);

}  // namespace lagwise::io
