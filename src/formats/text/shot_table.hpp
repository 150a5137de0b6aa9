// When and where each sweep began.
#pragma once

#include <string>
#include <vector>

#include "formats/trace_info.hpp"

namespace lagwise::formats {

struct TimedShot {
  std::int32_t number = 0;
  Time time;
  Station source;
  /// Which of a file's pilots it used, counted from 1. 0 is unstated.
  int pilot = 0;
};

/// In the table's order. There is at least one, and no two have one number.
std::vector<TimedShot> read_shot_table(const std::string& path);

}  // namespace lagwise::formats
