// Pictures as PNG, in one palette.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lagwise/shape.hpp"

namespace lagwise::qc {

using Pixel = std::uint8_t;

/// An odd number gives zero its own grey.
inline constexpr int kShades = 63;
enum Mark : Pixel { kNoSample = 2 * kShades, kDead, kNotFinite };

/// From white at 0 to black at 1, and no further.
Pixel grey(double share);
/// The same by way of green and blue, as the style sheet's `ramp` has it.
Pixel colour(double share);

/// The pixels go row after row.
std::string encode_png(const std::vector<Pixel>& pixels, Index width);

}  // namespace lagwise::qc
