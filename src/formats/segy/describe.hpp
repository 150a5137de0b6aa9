// What a file's first traces add to its header. Each looks ahead with a copy of the framer.
#pragma once

#include "formats/segy/opened_file.hpp"
#include "formats/segy/trace_framer.hpp"

namespace lagwise::formats::segy {

/// Checks the samples against their label, and returns their encoding. Throws if they conflict,
/// unless the text header settles it.
SampleEncoding check_encoding(ByteInput& input, TraceFramer framer, const Bytes& file_header,
                              const ReadOptions& options, const Warn& warn);

/// A header whose length is not blank, the trace's `samples` or the first header's holds junk, and
/// its interval is then left out.
TraceInfo believed_info(std::span<const std::byte> header, const HeaderLayout& layout,
                        Index samples, const HeaderMark& first);

Description describe(ByteInput& input, TraceFramer framer, FileHeader header,
                     const ReadOptions& options);

}  // namespace lagwise::formats::segy
