#pragma once

#include "formats/segy/framing.hpp"

namespace lagwise::formats::segy {

inline constexpr Index kMostTextBlocks = 10000;

/// Throws if the binary header claims more of something than the limit.
void check_limit(const ByteInput& input, const char* what, std::uint64_t claimed, Index limit);

/// Where the traces start: where the binary header says, unless the chain of trace headers or the
/// text shows otherwise. The header is then put right, so that no output repeats it.
Index find_first_trace(ByteInput& input, const HeaderEditor& header, const Framing& framing,
                       const Warn& warn);

}  // namespace lagwise::formats::segy
