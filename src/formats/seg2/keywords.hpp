// The strings of SEG-2's file and trace blocks, and what they mean.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "formats/recorders/fields.hpp"
#include "formats/trace_info.hpp"

namespace lagwise::formats::seg2 {

class Keywords {
 public:
  /// `strings` is the part of a block that holds them. Those of `file` stand in for any it lacks.
  Keywords(Fields strings, char terminator, const Keywords* file = nullptr);

  /// In capitals. Empty if it is absent.
  std::string_view text(std::string_view keyword) const;
  /// The first number of the value. Nothing if it is absent, and NaN if it is no number.
  std::optional<double> number(std::string_view keyword) const;
  /// The block's own strings, each as a line.
  const std::string& lines() const { return lines_; }
  /// A string's length leads out of the block, so that others may be lost.
  bool is_broken() const { return is_broken_; }

 private:
  std::map<std::string, std::string, std::less<>> values_;
  std::string lines_;
  const Keywords* file_;
  bool is_broken_ = false;
};

/// All but the interval, and the trace's place in its file. `delay_s` is the value of DELAY.
TraceInfo trace_info(const Keywords& keywords, double delay_s);

}  // namespace lagwise::formats::seg2
