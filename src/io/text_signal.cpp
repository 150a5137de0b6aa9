#include "io/text_signal.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "io/system/output_file.hpp"
#include "io/text_table.hpp"

namespace lagwise::io {
namespace {

constexpr Index kLargestTextBytes = 32 << 20;

// Times may be printed with few digits, so a step is wrong only when it is nearer to 0 or 2 steps.
double time_step(const TextTable& table, Index column, const std::string& name) {
  std::vector<double> steps;
  for (Index row = 1; row < table.rows(); ++row) {
    steps.push_back(table.at(row, column) - table.at(row - 1, column));
  }
  const auto median = steps.begin() + (std::ssize(steps) - 1) / 2;
  std::nth_element(steps.begin(), median, steps.end());
  for (Index row = 1; row < table.rows(); ++row) {
    const double before = table.at(row - 1, column);
    if (std::abs(table.at(row, column) - before - *median) < 0.51 * *median) continue;
    fail(ErrorCode::bad_data,
         "{}, line {}: expected times that rise evenly in column {}, but {:g} follows {:g}; put "
         "time first and amplitude second, with no row missing or repeated",
         name, table.lines[row], column + 1, table.at(row, column), before);
  }
  return (table.at(table.rows() - 1, column) - table.at(0, column)) / (table.rows() - 1);
}

bool starts_with_row_numbers(const TextTable& table) {
  for (Index row = 0; row < table.rows(); ++row) {
    if (table.at(row, 0) != table.at(0, 0) + row) return false;
  }
  return true;
}

}  // namespace

TextSignal parse_text_signal(std::string_view text, const std::string& name) {
  if (text.find('\0') != std::string_view::npos) {
    fail(ErrorCode::bad_data,
         "{} holds zero bytes, so it is binary or UTF-16; save text as UTF-8, or pass "
         "--sweep-input-type segy, su or npy",
         name);
  }
  TextTable table = parse_text_table(text, name);
  if (table.columns == 1 || (table.rows() == 1 && table.columns > 2))
    return {std::move(table.cells)};
  if (table.rows() == 1 || table.columns > (starts_with_row_numbers(table) ? 3 : 2)) {
    fail(ErrorCode::bad_data,
         "{}, line {}: expected one value on each line, or several lines of time and amplitude, "
         "but got {} lines of {} numbers",
         name, table.lines.front(), table.rows(), table.columns);
  }
  TextSignal signal{.time_step = time_step(table, table.columns - 2, name)};
  for (Index row = 0; row < table.rows(); ++row) {
    signal.values.push_back(table.at(row, table.columns - 1));
  }
  return signal;
}

TextSignal read_text_signal(const std::string& path) {
  ByteInput input(path);
  if (input.available(kLargestTextBytes, 1) > 0) {
    fail(ErrorCode::limit_exceeded, "{} is over the limit of {} MiB for text; save it as npy",
         input.name(), kLargestTextBytes >> 20);
  }
  const auto bytes = input.peek(0, kLargestTextBytes);
  return parse_text_signal({reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                           input.name());
}

void write_text_signal(const WriteOptions& options, std::span<const double> values) {
  OutputFile file(options.path, options.overwrite);
  std::string text;
  for (const double value : values) text += fmt::format("{}\n", value);
  file.append(std::as_bytes(std::span(text)));
  file.commit();
}

}  // namespace lagwise::io
