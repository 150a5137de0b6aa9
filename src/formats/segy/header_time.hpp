// The time of recording, at bytes 157-168 of a trace header.
#pragma once

#include "formats/segy/header_fields.hpp"

namespace lagwise::formats::segy {

/// To the second. Nothing unless the fields make a date.
std::optional<Time> read_time(const HeaderReader& header);
/// Writes it as UTC, and returns the nanoseconds that are left over.
std::int32_t write_time(const HeaderEditor& header, Time time);

}  // namespace lagwise::formats::segy
