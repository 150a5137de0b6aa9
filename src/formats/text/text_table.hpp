// The lines, cells and numbers of a table as people and spreadsheets save it.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/byte_input.hpp"

namespace lagwise::formats {

class TextTable {
 public:
  /// Reads all of the input, as UTF-8 with any kind of line end.
  explicit TextTable(ByteInput& input);
  TextTable(const TextTable&) = delete;
  TextTable& operator=(const TextTable&) = delete;

  const std::string& name() const { return name_; }
  /// Rows count from 0, and messages count lines from 1.
  Index rows() const { return std::ssize(starts_) - 1; }
  std::string_view line(Index row) const {
    return std::string_view(text_).substr(starts_[row], starts_[row + 1] - starts_[row] - 1);
  }

  /// A cell's value. Throws unless it is a finite number.
  double number(Index row, std::string_view cell);
  /// Throws unless the commas in the numbers so far can only be decimal marks.
  void check_commas() const;

  template <class... Args>
  [[noreturn]] void refuse(Index row, fmt::format_string<Args...> cause, Args&&... args) const {
    refuse_line(row, fmt::format(cause, std::forward<Args>(args)...));
  }

 private:
  [[noreturn]] void refuse_line(Index row, const std::string& cause) const;

  std::string name_;
  std::string text_;
  std::vector<std::uint32_t> starts_{0};

  std::string_view first_with_comma_;
  Index row_with_comma_ = 0;
  bool has_point_ = false;
  bool all_grouped_ = true;
};

std::string_view trim(std::string_view text, std::string_view padding = " \t");
std::string in_small_letters(std::string_view text);

/// Up to a #, % or // that starts a word. A spreadsheet's error, such as #N/A, is no comment.
std::string_view without_comment(std::string_view text);

/// Without their quotes and padding. Empty ones count, unless spaces are among the separators.
std::vector<std::string_view> cells_of(std::string_view line, std::string_view separators);

/// With a decimal point or comma. It may be infinite or NaN.
std::optional<double> to_number(std::string_view cell);
inline bool is_number(std::string_view cell) { return to_number(cell).has_value(); }

}  // namespace lagwise::formats
