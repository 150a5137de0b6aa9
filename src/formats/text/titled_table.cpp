#include "formats/text/titled_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "options/settings.hpp"

namespace lagwise::formats {
namespace {

using std::string_view;

// "Easting (m)" is "x". Only a unit that changes nothing is dropped: "time (local)" is no "time".
std::string plain_title(string_view cell) {
  std::string title;
  const std::string small = in_small_letters(cell);
  for (const string_view word : cells_of(small, " _-()[]")) {
    if (!title.empty() && (word == "m" || word == "utc")) continue;
    title += fmt::format("{}{}", title.empty() ? "" : "_", word);
  }
  if (title == "easting") return "x";
  return title == "northing" ? "y" : title;
}

}  // namespace

TitledTable::TitledTable(TextTable& text, string_view keys, string_view expected) : text_(text) {
  const std::vector<string_view> wanted = options::split(keys, '|');
  std::vector<string_view> titles;
  const auto is_key = [&](string_view cell) {
    return std::ranges::count(wanted, plain_title(cell)) > 0;
  };
  constexpr Index kMostLinesAbove = 1000;
  Index most_keys = 0;
  for (Index row = 0; row < std::min(text.rows(), kMostLinesAbove); ++row) {
    for (const string_view separators : {",", ";", "\t", "|", " \t"}) {
      const auto own = cells_of(trim(text.line(row), " #%"), separators);
      const Index own_keys = std::ranges::count_if(own, is_key);
      if (own_keys <= most_keys) continue;
      most_keys = own_keys;
      titles = own;
      separators_ = separators;
      title_row_ = row;
    }
  }
  if (titles.empty()) {
    fail(ErrorCode::bad_data, "{} has no line of column titles; expected {}", text.name(),
         expected);
  }

  std::vector<bool> has_values(titles.size());
  std::optional<Index> commented;
  for (Index row = title_row_ + 1; row < text.rows(); ++row) {
    if (trim(without_comment(text.line(row)), " \t;|,\"").empty()) {
      const std::vector<string_view> own = cells_of(text.line(row), separators_);
      if (own.size() == titles.size() && !own[0].empty() && std::ranges::any_of(own, is_number))
        commented = row;
      continue;
    }
    rows_.push_back(row);
    const std::vector<string_view>& own = cells(row);
    for (std::size_t column = 0; column < own.size(); ++column) {
      if (own[column].empty()) continue;
      if (column >= titles.size()) {
        text.refuse(row,
                    "it has more cells than the {} titles on line {}; write decimals with a point, "
                    "and put quotes round a cell that holds a separator",
                    titles.size(), title_row_ + 1);
      }
      has_values[column] = true;
    }
  }
  if (rows_.empty()) fail(ErrorCode::bad_data, "{} has no rows below its titles", text.name());
  if (commented && !is_key(titles[0]) && !is_number(cells(rows_[0])[0])) {
    text.refuse(*commented,
                "it could be a comment, or a row whose first cell is a note; delete the "
                "line or its first character");
  }
  for (Index column = 0; column < std::ssize(titles); ++column) {
    if (has_values[column]) columns_.emplace(plain_title(titles[column]), column);
  }
  for (const string_view title : {"x_ft", "x_feet", "easting_ft", "easting_feet"}) {
    if (has("x") || !has(title)) continue;
    text.refuse(title_row_,
                "its coordinates are in feet; convert them to metres, or title them x and y if all "
                "the survey's are in feet");
  }
  if (has("x") != has("y"))
    text.refuse(title_row_, "expected values of both x and y, or of neither");
}

const std::vector<string_view>& TitledTable::cells(Index row) {
  if (row == split_row_) return split_cells_;
  split_row_ = row;
  const string_view line = text_.line(row);
  split_cells_ = cells_of(separators_.starts_with(' ') ? without_comment(line) : line, separators_);
  split_cells_.back() = trim(without_comment(split_cells_.back()));
  return split_cells_;
}

string_view TitledTable::text(Index row, string_view title) {
  const auto column = columns_.find(title);
  if (column == columns_.end()) return {};
  if (columns_.count(title) > 1) text_.refuse(title_row_, "two columns are titled {}", title);
  const std::vector<string_view>& own = cells(row);
  if (column->second >= std::ssize(own) || own[column->second].empty()) {
    text_.refuse(row, "the value of {} is missing; fill it in", title);
  }
  return own[column->second];
}

double TitledTable::number(Index row, string_view title) {
  return has(title) ? text_.number(row, text(row, title)) : 0;
}

std::int32_t TitledTable::integer(Index row, string_view title, std::int32_t lowest) {
  constexpr std::int32_t kHighest = std::numeric_limits<std::int32_t>::max();
  const double value = number(row, title);
  if (has(title) && (value != std::floor(value) || value < lowest || value > kHighest)) {
    text_.refuse(row, "expected a whole number from {} to {} as the {}, but got {:?}", lowest,
                 kHighest, title, text(row, title).substr(0, 40));
  }
  return static_cast<std::int32_t>(value);
}

Station TitledTable::station(Index row) {
  return {.line = number(row, "line"),
          .point = number(row, "point"),
          .index = has("point") ? integer(row, "point_index", 0) : 0,
          .x = number(row, "x"),
          .y = number(row, "y"),
          .elevation = number(row, "elevation")};
}

}  // namespace lagwise::formats
