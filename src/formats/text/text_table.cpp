#include "formats/text/text_table.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/fail.hpp"

namespace lagwise::formats {
namespace {

using std::string_view;
constexpr auto kNowhere = string_view::npos;
constexpr Index kMostBytes = 128 << 20;

// Such as 1,234, where the comma may part thousands.
bool looks_grouped(string_view cell) {
  const string_view digits = trim(cell, "+-");
  const std::size_t comma = digits.find(',');
  return comma >= 1 && comma <= 3 && digits.size() == comma + 4 && digits.front() != '0';
}

bool is_spreadsheet_error(string_view text) {
  const string_view cell = text.substr(0, text.find_first_of(" \t;|,\""));
  return cell == "#N/A" || cell == "#NV" ||
         (cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?')));
}

}  // namespace

TextTable::TextTable(ByteInput& input) : name_(input.name()) {
  if (input.available(kMostBytes, 1) > 0) {
    fail(ErrorCode::limit_exceeded, "{} is over the limit of {} MiB for text", name_,
         kMostBytes >> 20);
  }
  const auto bytes = input.peek(0, kMostBytes);
  const string_view stored(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (stored.find('\0') != kNowhere) {
    fail(ErrorCode::bad_data, "{} holds zero bytes, so it is binary or UTF-16; save text as UTF-8",
         name_);
  }
  const std::string text = utf8::replace_invalid(stored);

  constexpr std::pair<string_view, string_view> kPlain[] = {
      {"\r\n", "\n"}, {"\r", "\n"}, {"\uFEFF", ""}, {"\u2212", "-"}, {"\u00A0", " "}};
  for (string_view rest = text; !rest.empty();) {
    const auto* match = std::ranges::find_if(kPlain, [&](const auto& pair) {
      return rest.front() == pair.first.front() && rest.starts_with(pair.first);
    });
    const string_view plain = match != std::end(kPlain) ? match->second : rest.substr(0, 1);
    text_ += plain;
    if (plain == "\n") starts_.push_back(text_.size());
    rest.remove_prefix(match != std::end(kPlain) ? match->first.size() : 1);
  }
  starts_.push_back(text_.size() + 1);
}

double TextTable::number(Index row, string_view cell) {
  const std::optional<double> value = to_number(cell);
  if (!value || !std::isfinite(*value)) {
    refuse(row, "expected a finite number, but got {:?}; correct it", cell.substr(0, 40));
  }
  has_point_ = has_point_ || cell.find('.') != kNowhere;
  if (cell.find(',') != kNowhere) {
    all_grouped_ = all_grouped_ && looks_grouped(cell);
    if (first_with_comma_.empty()) {
      first_with_comma_ = cell;
      row_with_comma_ = row;
    }
  }
  return *value;
}

void TextTable::check_commas() const {
  if (first_with_comma_.empty() || !(has_point_ || all_grouped_)) return;
  refuse(row_with_comma_,
         "the comma in {:?} may be a decimal mark or a thousands separator; write every decimal "
         "with a point, and no thousands separators",
         first_with_comma_);
}

void TextTable::refuse_line(Index row, const std::string& cause) const {
  fail(ErrorCode::bad_data, "{}, line {}: {}", name_, row + 1, cause);
}

string_view trim(string_view text, string_view padding) {
  const std::size_t first = text.find_first_not_of(padding);
  if (first == kNowhere) return {};
  return text.substr(first, text.find_last_not_of(padding) + 1 - first);
}

std::string in_small_letters(string_view text) {
  std::string small(text);
  for (char& code : small) {
    if (code >= 'A' && code <= 'Z') code = static_cast<char>(code - 'A' + 'a');
  }
  return small;
}

string_view without_comment(string_view text) {
  const std::size_t start = std::min(text.find_first_of("#%"), text.find("//"));
  if (start == kNowhere || is_spreadsheet_error(text.substr(start))) return text;
  if (trim(text.substr(0, start), " \t\"").empty()) return {};
  return text[start - 1] == ' ' || text[start - 1] == '\t' ? text.substr(0, start) : text;
}

std::vector<string_view> cells_of(string_view line, string_view separators) {
  const bool keeps_empty = separators.find(' ') == kNowhere;
  std::vector<string_view> cells;
  bool is_quoted = false;
  for (std::size_t start = 0, at = 0; at <= line.size(); ++at) {
    if (at < line.size()) {
      // A quote inside a cell, as in 5" pipe, is text.
      if (line[at] == '"' && trim(line.substr(start, at + 1 - start)).starts_with('"')) {
        is_quoted = !is_quoted;
      }
      if (is_quoted || separators.find(line[at]) == kNowhere) continue;
    }
    const string_view cell = trim(line.substr(start, at - start), " \t\"'");
    if (keeps_empty || !cell.empty()) cells.push_back(cell);
    start = at + 1;
  }
  return cells;
}

std::optional<double> to_number(string_view cell) {
  std::string plain(cell.starts_with('+') ? cell.substr(1) : cell);
  for (char& code : plain) {
    if (code == ',') code = '.';
    if (code == 'd' || code == 'D') code = 'e';  // Fortran's exponent
  }
  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (error != std::errc() || end != plain.data() + plain.size()) return std::nullopt;
  return value;
}

}  // namespace lagwise::formats
