#pragma once

#include <optional>
#include <string>

#include "formats/byte_input.hpp"

namespace lagwise::formats {

/// If the input starts as a well-known format that is not ours: a message that names the format
/// and says what to do. Signatures are short, so ask only once the input has failed as ours.
std::optional<std::string> foreign_format_message(ByteInput& input);

}  // namespace lagwise::formats
