// Figures that several sections draw.
#pragma once

#include <span>

#include "qc/chart.hpp"
#include "qc/sections.hpp"

namespace lagwise::qc {

Axis time_axis(double from, double to, const Units& units, int most_ticks = 8);
Axis frequency_axis(double from, double to, const Units& units);

/// A bar of the pictures' colours, between two labels.
std::string colour_key(std::string_view from_text, std::string_view to_text);

/// Traces one above another, each with its label.
Chart strip_chart(const std::vector<std::pair<const Strip*, std::string>>& strips,
                  const Units& units);

/// Empty for a signal that is short, flat or not finite.
std::string frequency_time_figure(std::string_view id, std::string_view heading_text,
                                  std::span<const double> signal, const Units& units);

}  // namespace lagwise::qc
