#include "formats/text/text_signal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/fail.hpp"
#include "formats/text/text_table.hpp"

namespace lagwise::formats {
namespace {

using std::string_view;
using Cells = std::vector<string_view>;
constexpr auto kNowhere = string_view::npos;
constexpr string_view kPadding = " \t;|,\"'";

// "3,25" is a decimal, unless another comma cannot be one, or the parts before them count upwards.
bool commas_separate(const TextTable& table) {
  Index pairs = 0;
  Index first_row = 0;
  std::array<Index, 2> rises{};
  std::array<double, 2> previous{};
  bool has_two_titles = false;
  for (Index row = 0; row < table.rows(); ++row) {
    const string_view line = without_comment(table.line(row));
    if (line.find(',') == kNowhere) continue;
    const Cells words = cells_of(line, " \t;|");
    for (const string_view word : words) {
      if (!is_number(word) && std::ranges::any_of(cells_of(word, ",\""), is_number)) return true;
    }
    const Cells parts = cells_of(line, ",");
    if (parts.size() != 2) continue;
    if (!is_number(parts[0]) || !is_number(parts[1])) {
      has_two_titles = has_two_titles || pairs == 0;
      continue;
    }
    if (pairs++ == 0) first_row = row;
    for (const int column : {0, 1}) {
      const double value = to_number(parts[column]).value_or(0);
      if (value > std::exchange(previous[column], value) || pairs == 1) ++rises[column];
    }
  }
  const bool has_times = 4 * std::max(rises[0], has_two_titles ? rises[1] : 0) > 3 * pairs;
  if (has_times && pairs < 3) {
    table.refuse(first_row, "{:?} may be a decimal or two columns; write decimals with a point",
                 table.line(first_row));
  }
  return has_times;
}

/// The numbers on a line. Its other cells are notes.
struct Row {
  Cells numbers;
  Index first_cell = 0;
  string_view first_note;

  Row(string_view whole, string_view separators) {
    const Cells cells = cells_of(trim(without_comment(whole)), separators);
    for (Index cell = 0; cell < std::ssize(cells); ++cell) {
      const Cells words = cells_of(cells[cell], " ");
      const auto end = std::ranges::find_if_not(words, is_number);
      if (end != words.end() && first_note.empty()) first_note = cells[cell];
      if (end != words.end() && (cells.size() > 1 || end - words.begin() < 2)) continue;
      if (numbers.empty()) first_cell = cell;
      numbers.insert(numbers.end(), words.begin(), end);
    }
  }

  bool is_empty() const { return numbers.empty() && first_note.empty(); }
  std::pair<Index, Index> shape() const { return {std::ssize(numbers), first_cell}; }
};

/// The numbers below the titles. Any other line there is an error: skipping it shifts the signal.
struct Columns {
  string_view separators;
  std::vector<std::vector<double>> values;
  std::vector<Index> rows;

  explicit Columns(TextTable& table) : separators(commas_separate(table) ? "\t;|," : "\t;|") {
    std::map<std::pair<Index, Index>, Index> counts;
    std::pair<Index, Index> usual;
    for (Index row = 0; row < table.rows(); ++row) {
      const auto shape = Row(table.line(row), separators).shape();
      if (shape.first > 0 && ++counts[shape] >= counts[usual]) usual = shape;
    }
    if (usual.first == 0) {
      fail(ErrorCode::bad_data, "{} is empty of numbers: expected one value on each line",
           table.name());
    }
    const bool is_lone_row = counts[usual] == 1 && usual.first > 2;
    values.resize(is_lone_row ? 1 : usual.first);
    for (Index at = 0; at < table.rows(); ++at) {
      const Row row(table.line(at), separators);
      if (row.is_empty() || (rows.empty() && row.shape() != usual)) continue;
      if ((row.shape() != usual || is_lone_row) && !row.first_note.empty()) {
        table.number(at, row.first_note);
      }
      if (row.shape() != usual) {
        table.refuse(at, "it has {} numbers, but line {} has {}; give every line the same columns",
                     row.numbers.size(), rows.front() + 1, usual.first);
      }
      for (Index column = 0; column < usual.first; ++column) {
        values[is_lone_row ? 0 : column].push_back(table.number(at, row.numbers[column]));
      }
      rows.push_back(at);
    }
    table.check_commas();
  }
};

// Without times, nothing else shows that a value was lost. A spreadsheet saves it as a blank line.
void check_none_missing(const TextTable& table, const Columns& columns) {
  const std::vector<Index>& rows = columns.rows;
  const Cells cells = cells_of(trim(table.line(rows[0]), " \t;|,"), columns.separators);
  if (rows.size() == 1 && std::ranges::count(cells, "") > 0) {
    table.refuse(rows[0], "a value is missing between two separators; fill it in");
  }
  const Index last = std::ssize(rows) - 1;
  const bool is_double_spaced =
      last > 1 && std::ranges::adjacent_find(
                      rows, [](Index one, Index next) { return next != one + 2; }) == rows.end();
  for (Index row = rows[0]; row < rows[last]; ++row) {
    const string_view line = table.line(row);
    if (trim(line, kPadding).empty() && !(is_double_spaced && line.empty())) {
      table.refuse(row,
                   "expected a number, but the value is missing; fill it in, or delete the line "
                   "if it is no sample");
    }
  }
}

// The line above the numbers must be a title, rather than a first row that is damaged.
void check_title(const TextTable& table, const Columns& columns, Index row) {
  const string_view line = trim(without_comment(table.line(row)), kPadding);
  const Cells words = cells_of(line, " \t;|,");
  const auto is_fraction = [](string_view word) {
    return is_number(word) && word.find_first_of(".,") != kNowhere;
  };
  const std::string small = in_small_letters(line);
  const auto is_letter = [](char code) { return code >= 'a' && code <= 'z'; };
  const bool has_word = std::ranges::search_n(small, 2, true, {}, is_letter).size() == 2;
  const bool has_digit = line.find_first_of("0123456789") != kNowhere;
  const bool has_wide_digit = line >= "\uFF0B" && line < "\uFF1A";
  const bool is_missing = words.empty() || line.starts_with('#') || small == "n/a" ||
                          small == "na" || small == "null" || line == "?";
  if (!Row(line, columns.separators).numbers.empty() || is_missing || has_wide_digit ||
      (has_digit && !has_word && !is_letter(small[0])) || is_fraction(words.front()) ||
      is_fraction(words.back())) {
    table.refuse(row,
                 "this may be a heading or a damaged first row; correct it, or put # before it");
  }
}

// Times may be printed with few digits, so a step is wrong only when nearer to none or to two.
std::optional<Index> first_uneven(const std::vector<double>& times) {
  std::vector<double> steps;
  for (Index at = 1; at < std::ssize(times); ++at) steps.push_back(times[at] - times[at - 1]);
  const auto median = steps.begin() + (std::ssize(steps) - 1) / 2;
  std::nth_element(steps.begin(), median, steps.end());
  for (Index at = 1; at < std::ssize(times); ++at) {
    if (!(std::abs(times[at] - times[at - 1] - *median) < 0.51 * *median)) return at;
  }
  return std::nullopt;
}

// The last two columns are times and amplitudes, in either order. A third numbers the rows.
Index time_column(const TextTable& table, const Columns& columns) {
  const std::vector<double>& first = columns.values[0];
  const Index count = std::ssize(columns.values);
  const Index rows = std::ssize(first);
  if (rows == 1 || count > 3 ||
      (count == 3 && (first_uneven(first) || first.back() - first[0] + 1 != rows))) {
    table.refuse(columns.rows[0],
                 "expected one value on each line, or several lines of time and amplitude, but got "
                 "{} lines of {} numbers",
                 rows, count);
  }
  const std::vector<double>& times = columns.values[count - 2];
  const std::optional<Index> uneven = first_uneven(times);
  if (!uneven) return count - 2;
  if (rows > 2 && !first_uneven(columns.values.back())) return count - 1;
  table.refuse(columns.rows[*uneven],
               "expected times that rise evenly in column {}, but {:g} follows {:g}; check for a "
               "missing or repeated row",
               count - 1, times[*uneven], times[*uneven - 1]);
}

// In microseconds, by the column's title or a row of units, either of which may be a comment.
std::optional<double> unit_of(const TextTable& table, const Columns& columns, Index column) {
  constexpr std::pair<string_view, double> kUnits[] = {
      {"s|sec|secs|second|seconds", 1e6},
      {"ms|msec|millisecond|milliseconds", 1e3},
      {"us|usec|\u00B5s|\u03BCs|microsecond|microseconds", 1}};
  const Row first(table.line(columns.rows[0]), columns.separators);
  for (Index row = columns.rows[0] - 1; row >= std::max<Index>(0, columns.rows[0] - 3); --row) {
    const std::string line = in_small_letters(trim(table.line(row), " #%/"));
    const Cells titles = cells_of(line, "\t;|,");
    const bool has_cells = std::ssize(titles) >= first.first_cell + std::ssize(first.numbers);
    const Cells words = cells_of(has_cells ? titles[first.first_cell + column] : string_view(line),
                                 " \t;|,_/()[]:");
    for (Index at = 0; at < std::ssize(words); ++at) {
      const string_view before = at > 0 ? words[at - 1] : "";
      const bool is_title = has_cells ? !is_number(before) : before == "time" || before == "t";
      for (const auto& [names, microseconds] : kUnits) {
        for (const string_view name : options::split(names, '|')) {
          if (words[at] == "time" + std::string(name) || (is_title && words[at] == name)) {
            return microseconds;
          }
        }
      }
    }
  }
  return std::nullopt;
}

void set_times(TextSignal& signal, const std::vector<double>& times, std::optional<double> unit_us,
               std::optional<double> expected_us, const std::string& name) {
  const auto steps = static_cast<double>(times.size() - 1);
  const double step = (times.back() - times[0]) / steps;
  const auto is_expected = [&](double unit) {
    return expected_us && std::abs(step * unit / *expected_us - 1) <= std::min(1e-3, 0.51 / steps);
  };
  for (const double unit : {1e6, 1e3, 1.0, expected_us.value_or(0)}) {
    if (!unit_us && is_expected(unit)) unit_us = unit;
  }
  const bool has_delay = times[0] != 0 && std::abs(times[0] / step - 1) > 0.01;
  if (unit_us) {
    signal.interval_us = is_expected(*unit_us) ? expected_us : step * *unit_us;
    if (has_delay) signal.delay_ms = times[0] * *unit_us / 1000;
  } else if (expected_us) {
    fail(ErrorCode::bad_data,
         "the time column of {} steps by {:g}, which is not the traces' sample interval of {:g} ms "
         "in seconds, milliseconds, microseconds or samples; give it a title such as time_ms, and "
         "pass `resample-pilot`",
         name, step, *expected_us / 1000);
  } else if (has_delay) {
    fail(
        ErrorCode::bad_data,
        "the time column of {} starts at {:g}, in an unknown unit; give it a title such as time_ms",
        name, times[0]);
  }
}

}  // namespace

TextSignal read_text_signal(ByteInput& input, std::optional<double> expected_interval_us) {
  TextTable table(input);
  Columns columns(table);
  Index title = columns.rows[0] - 1;
  while (title >= 0 && Row(table.line(title), columns.separators).is_empty()) --title;

  TextSignal signal;
  const Index count = std::ssize(columns.values);
  if (count == 1) {
    check_none_missing(table, columns);
    if (title >= 0) check_title(table, columns, title);
    signal.values = std::move(columns.values[0]);
  } else {
    const Index column = time_column(table, columns);
    const std::vector<double>& times = columns.values[column];
    if (title >= 0 && times[0] != 0) check_title(table, columns, title);
    signal.values = std::move(columns.values[column == count - 1 ? count - 2 : count - 1]);
    set_times(signal, times, unit_of(table, columns, column), expected_interval_us, table.name());
  }

  constexpr std::size_t kShortestRamp = 10;
  const bool has_text =
      title >= 0 || !Row(table.line(columns.rows[0]), columns.separators).first_note.empty();
  if (has_text && signal.values.size() >= kShortestRamp && !first_uneven(signal.values)) {
    fail(ErrorCode::bad_data,
         "{}: its last column of numbers rises evenly, as times do; add the amplitudes, or delete "
         "the heading if these are they",
         table.name());
  }
  return signal;
}

}  // namespace lagwise::formats
