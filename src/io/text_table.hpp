#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lagwise/shape.hpp"

namespace lagwise::io {

struct TextTable {
  Index columns = 0;
  std::vector<double> cells;  ///< Row by row.
  std::vector<Index> lines;   ///< Each row's line in the file, counted from 1.

  Index rows() const { return std::ssize(lines); }
  double at(Index row, Index column) const { return cells[row * columns + column]; }
};

/// The numbers of a delimited text. Titles above them, blank lines and comments are skipped.
/// Anything else that is not a finite number is an error, since skipping it would shift a signal.
TextTable parse_text_table(std::string_view text, const std::string& name);

}  // namespace lagwise::io
