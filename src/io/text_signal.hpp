// One signal as text: a value on each line, or time and amplitude columns.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/output_description.hpp"

namespace lagwise::io {

struct TextSignal {
  std::vector<double> values;
  /// The step of the time column, in whatever unit that has.
  std::optional<double> time_step;
};

/// Accepts text as people and spreadsheets save it, or throws with the line and the cause.
TextSignal read_text_signal(const std::string& path);

/// One value on each line.
void write_text_signal(const WriteOptions& options, std::span<const double> values);

}  // namespace lagwise::io
