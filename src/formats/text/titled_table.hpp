// A table whose columns are known by their titles.
#pragma once

#include <map>

#include "formats/text/text_table.hpp"

namespace lagwise::formats {

/// Titles may be in any order and case. Other columns, and those without values, are passed over.
class TitledTable {
 public:
  /// The titles are on the line that has most of the `keys`, which are joined by "|".
  /// `expected` tells the user what they should be.
  TitledTable(TextTable& text, std::string_view keys, std::string_view expected);

  /// Those that hold values.
  const std::vector<Index>& rows() const { return rows_; }
  bool has(std::string_view title) const { return columns_.contains(title); }

  /// Each throws if the value is missing or bad. Without such a column they give "" or 0.
  std::string_view text(Index row, std::string_view title);
  double number(Index row, std::string_view title);
  std::int32_t integer(Index row, std::string_view title, std::int32_t lowest);
  /// From `line`, `point`, `point_index`, `x`, `y` and `elevation`.
  Station station(Index row);

 private:
  const std::vector<std::string_view>& cells(Index row);

  TextTable& text_;
  std::string_view separators_;
  Index title_row_ = 0;
  std::multimap<std::string, Index, std::less<>> columns_;
  std::vector<Index> rows_;
  Index split_row_ = -1;
  std::vector<std::string_view> split_cells_;
};

}  // namespace lagwise::formats
