// A trace header as a TraceInfo, and back.
#pragma once

#include <span>
#include <string_view>

#include "formats/segy/scaled_fields.hpp"

namespace lagwise::formats::segy {

/// In a text header, this says that the trace headers hold what the standard has no place for.
inline constexpr std::array<std::string_view, 2> kStationCards = {
    "LAGWISE STATIONS: RECEIVER LINE 189, POINT 193; SOURCE LINE 233, POINT 197;",
    "SCALAR 201; INDEX OF SOURCE 171, OF RECEIVER 173; NANOSECONDS OF TIME 237"};

TraceInfo read_trace_header(std::span<const std::byte> header, const HeaderLayout& layout);

/// The first thing that a header could not hold as it is.
struct Misfit {
  ScaledFields::Fit fit = ScaledFields::Fit::exact;
  std::string_view what;
};

/// Starts from the `original` header, or a blank one if that is of another format, and writes each
/// field in which `info` differs from what it says.
Misfit write_trace_header(const TraceInfo& info, const OriginalHeader* original, Index number,
                          std::span<std::byte> header, const HeaderLayout& layout);

}  // namespace lagwise::formats::segy
