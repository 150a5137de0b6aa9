#pragma once

#include <string>
#include <vector>

#include "formats/segy/header_fields.hpp"

namespace lagwise::formats::segy {

/// Adds lines to everything that comes before a file's first trace: in free cards of the text
/// header, and then in extended ones. Adding them one by one gives the same bytes.
void add_history(Bytes& file_header, std::endian order, const std::vector<std::string>& lines);

}  // namespace lagwise::formats::segy
