#include "formats/text/shot_table.hpp"

#include <fmt/format.h>

#include <map>
#include <unordered_map>

#include "core/fail.hpp"
#include "formats/text/clock.hpp"
#include "formats/text/station_table.hpp"
#include "formats/text/titled_table.hpp"

namespace lagwise::formats {
namespace {

constexpr std::string_view kExpected = "columns titled shot, and time or gps_seconds";

Time time_of(const TextTable& text, TitledTable& table, Index row) {
  const auto parse = [&](std::string_view title, auto* parser, std::string_view expected) {
    if (!table.has(title)) return std::optional<Time>();
    const std::string_view cell = table.text(row, title);
    const std::optional<Time> time = parser(cell);
    if (!time) text.refuse(row, "expected {}, but got {:?}", expected, cell.substr(0, 40));
    return time;
  };
  const auto utc = parse("time", parse_time, "a time such as 2024-03-05T10:00:12.250 (ISO 8601)");
  const auto gps = parse("gps_seconds", parse_gps_seconds,
                         "seconds since 1980-01-06 with all their digits, such as 1393668030.250");
  if (utc && gps) {
    // A time in whole seconds is only for people to read.
    const bool is_whole = std::chrono::floor<std::chrono::seconds>(*utc) == *utc;
    if (std::chrono::abs(*utc - *gps) >= std::chrono::milliseconds(is_whole ? 1000 : 1)) {
      text.refuse(row, "its time is {}, but its gps_seconds are {}; delete the wrong column",
                  iso_time(*utc), iso_time(*gps));
    }
  }
  return gps ? *gps : utc.value_or(Time());
}

// A time with an offset of its own needs no such column, and neither do GPS seconds.
void check_is_utc(const TextTable& text, TitledTable& table, Index row) {
  if (table.has("gps_seconds")) return;
  constexpr std::size_t kDateLength = 10;
  const bool has_offset =
      table.text(row, "time").find_first_of("Zz+-", kDateLength) != std::string_view::npos;
  for (const std::string_view title : {"timezone", "time_zone", "tz", "utc_offset", "time_standard",
                                       "time_system", "time_scale", "time_basis"}) {
    if (!table.has(title)) continue;
    const std::string value = in_small_letters(table.text(row, title));
    const std::string_view name = trim(value, " +-0:.");
    const bool is_utc =
        name.empty() || name == "utc" || name == "gmt" || name == "z" || name == "etc/utc";
    if (is_utc || (has_offset && name != "gps" && name != "tai")) continue;
    text.refuse(row,
                "its {} is {:?}, but times are read as UTC; write each with its offset, such as "
                "+01:00, or give GPS time as gps_seconds",
                title, table.text(row, title).substr(0, 40));
  }
}

void check_has_fraction(const TextTable& text, TitledTable& table, Index row, Time time) {
  if (std::chrono::floor<std::chrono::seconds>(time) != time) return;
  for (const std::string_view title :
       {"ms", "msec", "millisecond", "milliseconds", "us", "usec", "microsecond", "microseconds",
        "ns", "nanosecond", "nanoseconds", "fraction"}) {
    if (!table.has(title) || trim(table.text(row, title), "0.,").empty()) continue;
    text.refuse(row,
                "its time is a whole second, and the column {} may hold the rest; join the two, as "
                "in 10:00:12.250, or rename the column if it means something else",
                title);
  }
}

// A time that has lost its last digits is still a time.
void check_not_cut(const TextTable& text, TitledTable& table) {
  const std::string_view title = table.has("gps_seconds") ? "gps_seconds" : "time";
  const Index last = table.rows().back();
  const std::string_view time = table.text(last, title);
  if (last + 1 < text.rows() || table.rows().size() < 2 || !text.line(last).ends_with(time)) return;
  for (const Index row : table.rows()) {
    if (row != last && table.text(row, title).size() <= time.size()) return;
  }
  text.refuse(last,
              "its time is shorter than all others and ends the file, which may be cut short; if "
              "it is right, end the line");
}

int pilot_of(const TextTable& text, TitledTable& table, Index row) {
  const std::string_view cell = table.text(row, "sweep");
  if (!cell.empty() && cell.find(',') == std::string_view::npos && !to_number(cell)) {
    text.refuse(row,
                "the column sweep holds the number of each shot's pilot, but got {:?}; rename the "
                "column if it means something else",
                cell.substr(0, 40));
  }
  return table.integer(row, "sweep", 1);
}

}  // namespace

std::vector<TimedShot> read_shot_table(const std::string& path) {
  ByteInput input(path);
  TextTable text(input);
  if (is_sps(text)) {
    fail(ErrorCode::bad_data,
         "{} is SPS, whose times are whole seconds and cannot time a shot; give `shots` a table "
         "with {}, and pass this as `source-coordinates`",
         text.name(), kExpected);
  }
  TitledTable table(text, "shot|time|gps_seconds", kExpected);
  if (!table.has("shot") || !(table.has("time") || table.has("gps_seconds"))) {
    fail(ErrorCode::bad_data, "{} has no values in a column titled {}; expected {}", text.name(),
         table.has("shot") ? "time" : "shot", kExpected);
  }
  std::vector<TimedShot> shots;
  std::unordered_map<std::int32_t, Index> rows;
  std::map<std::pair<Time, int>, std::size_t> sweeps;
  for (const Index row : table.rows()) {
    shots.push_back({table.integer(row, "shot", 0), time_of(text, table, row), table.station(row),
                     pilot_of(text, table, row)});
    check_is_utc(text, table, row);
    check_has_fraction(text, table, row, shots.back().time);
    const auto [earlier, is_new] = rows.try_emplace(shots.back().number, row);
    if (!is_new) {
      text.refuse(row,
                  "shot {} is on line {} too; give each sweep its own number, and those of one "
                  "place the same point",
                  earlier->first, earlier->second + 1);
    }
    const TimedShot& shot = shots.back();
    const TimedShot& twin =
        shots[sweeps.try_emplace({shot.time, shot.pilot}, shots.size() - 1).first->second];
    if (&twin != &shot) {
      text.refuse(row,
                  "shot {} has the time of shot {}, so both would get one record; "
                  "correct the time, or name their different pilots in a column titled sweep",
                  shot.number, twin.number);
    }
  }
  check_not_cut(text, table);
  text.check_commas();
  return shots;
}

}  // namespace lagwise::formats
