// The user's own cards for a text header.
#pragma once

#include <string>
#include <vector>

#include "formats/segy/text_header.hpp"

namespace lagwise::formats::segy {

/// Puts the lines of that file in place of all but the header's closing cards. Those that say
/// where the stations are stay. Returns the earlier history, for the caller to add again.
std::vector<std::string> put_user_text(const TextBlock& header, const std::string& path);

}  // namespace lagwise::formats::segy
