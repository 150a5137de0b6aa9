// Recorders' time stamps as UTC. Each gives nothing for a stamp that is unset or impossible.
#pragma once

#include <optional>

#include "formats/trace_info.hpp"

namespace lagwise::formats {

std::optional<Time> time_of_day_in_year(Index year, Index day, Index hour, Index minute,
                                        Index second);
std::optional<Time> time_of_unix_us(Index microseconds);
/// GPS time counts from 1980-01-06, and has no leap seconds.
std::optional<Time> time_of_gps_us(Index microseconds);

/// Adds the part of a time that another field holds.
std::optional<Time> delayed(std::optional<Time> time, double milliseconds);

}  // namespace lagwise::formats
