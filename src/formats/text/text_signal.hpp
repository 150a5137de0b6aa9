// One signal as text: a value on each line, one row of values, or time and amplitude columns.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/format.hpp"

namespace lagwise::formats {

struct TextSignal {
  std::vector<double> values;
  /// By its time column, if it has one whose unit is known.
  std::optional<double> interval_us;
  /// The time of its first value.
  double delay_ms = 0;
};

/// Accepts text as people and spreadsheets save it, or throws with the line and the cause. A time
/// column with no unit in its title must step by `expected_interval_us`, in some unit.
TextSignal read_text_signal(ByteInput& input, std::optional<double> expected_interval_us);

/// Whether the output's type or extension asks for text.
bool is_text_output(const WriteOptions& options);
/// One value on each line.
void write_text_signal(const WriteOptions& options, std::span<const double> values);

}  // namespace lagwise::formats
