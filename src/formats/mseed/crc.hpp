#pragma once

#include <cstddef>
#include <span>

namespace lagwise::formats::mseed {

/// Whether a whole record of version 3 has the CRC-32C that its bytes 29-32 state.
bool has_right_crc(std::span<const std::byte> record);

}  // namespace lagwise::formats::mseed
