// Instants as tables and messages write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/trace_info.hpp"

namespace lagwise::formats {

/// ISO 8601 with seconds, in UTC unless it has an offset. A space may stand for the T. Also
/// YYYYMMDDhhmmssffffff, as source controllers log it.
std::optional<Time> parse_time(std::string_view text);

/// Seconds since 1980-01-06, with no leap seconds.
std::optional<Time> parse_gps_seconds(std::string_view text);
Time utc_of_gps(std::chrono::nanoseconds since_epoch);

/// Such as "2024-03-05T10:00:12.25Z".
std::string iso_time(Time time);

}  // namespace lagwise::formats
