#include "formats/text/station_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "formats/text/titled_table.hpp"

namespace lagwise::formats {
namespace {

using std::string_view;

/// Counted from 1, with both ends, as SPS is described. Its fields touch.
string_view columns(string_view line, std::size_t first, std::size_t last) {
  return trim(line.substr(std::min(first - 1, line.size()), last + 1 - first));
}

bool is_sps_header(string_view line) { return line.starts_with('H') || trim(line).empty(); }

double hundredths(double number) { return std::round(100 * number); }

template <class Entries, class Range>
Entries pointers_to(const Range& range) {
  Entries entries;
  for (auto at = range.first; at != range.second; ++at) entries.push_back(&at->second);
  return entries;
}

}  // namespace

bool is_sps(const TextTable& text) {
  for (Index row = 0; row < text.rows(); ++row) {
    const string_view line = text.line(row);
    if (is_sps_header(line)) continue;
    return (line.starts_with('S') || line.starts_with('R')) && to_number(columns(line, 47, 55)) &&
           to_number(columns(line, 56, 65));
  }
  return false;
}

StationTable::StationTable(const std::string& path, Kind kind) {
  ByteInput input(path);
  TextTable text(input);
  name_ = text.name();
  is_sps(text) ? read_sps(text, kind) : read_table(text, kind);
  text.check_commas();
}

void StationTable::add_numbered(const Entry& entry) {
  numbered_.emplace(std::pair(hundredths(entry.station.point), hundredths(entry.station.line)),
                    entry);
}

void StationTable::read_sps(TextTable& text, Kind kind) {
  for (Index row = 0; row < text.rows(); ++row) {
    const string_view line = text.line(row);
    if (is_sps_header(line) || line.starts_with('C')) continue;
    if (line.front() != static_cast<char>(kind)) {
      text.refuse(row, "expected the SPS record of a {}, which starts with {}, but got {:?}",
                  kind == Kind::sources ? "source" : "receiver", static_cast<char>(kind),
                  line.substr(0, 20));
    }
    const auto number = [&](std::size_t first, std::size_t last, bool may_be_blank = false) {
      const string_view field = columns(line, first, last);
      return may_be_blank && field.empty() ? 0 : text.number(row, field);
    };
    // Headers may be absent or stale. In 2.1 the point ends in column 21, and in 1.0 in column 25.
    const bool is_21 = columns(line, 22, 22).empty() && !columns(line, 21, 21).empty();
    const double line_number = to_number(columns(line, 2, is_21 ? 11 : 17)).value_or(0);
    add_numbered({{.line = std::isfinite(line_number) ? line_number : 0,
                   .point = is_21 ? number(12, 21) : number(18, 25),
                   .index = static_cast<int>(is_21 ? number(24, 24, true) : number(26, 26, true)),
                   .x = number(47, 55),
                   .y = number(56, 65),
                   .elevation = number(66, 71, true)},
                  row});
  }
}

void StationTable::read_table(TextTable& text, Kind kind) {
  const bool is_sources = kind == Kind::sources;
  const string_view expected =
      is_sources ? "SPS, or columns titled point, x and y"
                 : "SPS, or columns titled x and y, and receiver, point or channel";
  TitledTable table(text, "point|receiver|station|channel|x|y", expected);
  const string_view name_title = table.has("receiver") ? "receiver" : "station";
  const bool has_names = !is_sources && table.has(name_title);
  const bool has_channels =
      !is_sources && !has_names && !table.has("point") && table.has("channel");
  if (!table.has("x") || !(table.has("point") || has_names || has_channels)) {
    fail(ErrorCode::bad_data, "{} lacks a column; expected {}", name_, expected);
  }
  for (const Index row : table.rows()) {
    const Entry entry{table.station(row), row};
    if (table.has("point")) add_numbered(entry);
    if (has_names) named_.emplace(table.text(row, name_title), entry);
    if (has_channels) channels_.emplace(table.integer(row, "channel", 0), entry);
  }
}

StationTable::Entries StationTable::with_number(const Station& numbered) const {
  const double point = hundredths(numbered.point);
  constexpr double kAny = std::numeric_limits<double>::infinity();
  auto entries = pointers_to<Entries>(
      numbered.line != 0
          ? numbered_.equal_range({point, hundredths(numbered.line)})
          : std::pair(numbered_.lower_bound({point, -kAny}), numbered_.upper_bound({point, kAny})));
  if (entries.empty()) entries = pointers_to<Entries>(numbered_.equal_range({point, 0}));
  std::erase_if(entries, [&](const Entry* entry) {
    return numbered.index != 0 && entry->station.index != 0 &&
           numbered.index != entry->station.index;
  });
  return entries;
}

// Of NET.STA.LOC.CHA: the whole, the parts from its front, and the station alone.
StationTable::Entries StationTable::with_name(string_view receiver_name) const {
  for (string_view part = receiver_name; part.find('.') != string_view::npos;) {
    if (named_.contains(part)) return pointers_to<Entries>(named_.equal_range(part));
    part = part.substr(0, part.rfind('.'));
  }
  const std::vector<string_view> parts = cells_of(receiver_name, ".");
  const string_view station = parts[parts.size() == 4 ? 1 : 0];
  if (named_.contains(station)) return pointers_to<Entries>(named_.equal_range(station));
  const std::optional<double> point = parts.size() == 4 ? to_number(station) : std::nullopt;
  return point && std::isfinite(*point) ? with_number({.point = *point}) : Entries();
}

std::optional<Station> StationTable::find(const Station& numbered, string_view receiver_name,
                                          std::int32_t channel) const {
  Entries entries = with_name(receiver_name);
  if (entries.empty() && numbered.has_number()) entries = with_number(numbered);
  if (entries.empty() && numbered.has_number() && numbered_.empty()) {
    entries = with_name(fmt::format("{}", numbered.point));
  }
  if (entries.empty()) entries = pointers_to<Entries>(channels_.equal_range(channel));
  if (entries.empty()) return std::nullopt;

  Station found = entries[0]->station;
  for (const Entry* other : entries) {
    if (other->station.x == found.x && other->station.y == found.y) continue;
    fail(ErrorCode::bad_data,
         "{}, lines {} and {}: both fit {}, at different places; delete one, or tell them apart by "
         "line and point_index",
         name_, std::min(entries[0]->row, other->row) + 1,
         std::max(entries[0]->row, other->row) + 1,
         receiver_name.empty() ? fmt::format("point {}", numbered.point)
                               : fmt::format("the receiver {}", receiver_name));
  }
  if (found.line == 0) found.line = numbered.line;
  if (found.point == 0) found.point = numbered.point;
  if (found.index == 0) found.index = numbered.index;
  return found;
}

}  // namespace lagwise::formats
