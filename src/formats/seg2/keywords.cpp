#include "formats/seg2/keywords.hpp"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <vector>

#include "formats/recorders/clock.hpp"
#include "formats/recorders/recorder_source.hpp"

namespace lagwise::formats::seg2 {
namespace {

bool contains(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos;
}

std::vector<std::string_view> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (std::size_t end = 0;;) {
    const std::size_t begin = text.find_first_not_of(separators, end);
    if (begin == std::string_view::npos) return words;
    end = text.find_first_of(separators, begin);
    words.push_back(text.substr(begin, end - begin));
  }
}

/// NaN if the word is no finite number. Recorders that run in Europe may write a decimal comma.
double to_number(std::string_view word) {
  std::string digits(word.substr(word.starts_with('+') ? 1 : 0));
  std::ranges::replace(digits, ',', '.');
  double value = NAN;
  const char* end = digits.data() + digits.size();
  return std::from_chars(digits.data(), end, value).ptr == end && std::isfinite(value) ? value
                                                                                       : NAN;
}

/// 0 for what is absent or no count.
int whole(double value) { return value >= 0 && value < 0x1p31 ? static_cast<int>(value) : 0; }

std::optional<Time> time_of(std::string_view date, std::string_view clock) {
  using namespace std::chrono;
  constexpr std::string_view kMonths = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC";
  const std::vector<std::string_view> parts = words_of(date, "/-. ");
  const std::vector<std::string_view> hms = words_of(clock, ": ");
  if (parts.size() < 3 || hms.size() < 3) return std::nullopt;
  const bool starts_with_year = parts[0].size() == 4;
  int day = whole(to_number(parts[starts_with_year ? 2 : 0]));
  int month = whole(to_number(parts[1]));
  int year = whole(to_number(parts[starts_with_year ? 0 : 2]));
  if (const std::size_t at = kMonths.find(parts[1].substr(0, 3)); at % 4 == 0) {
    month = static_cast<int>(at / 4 + 1);
  }
  if (month > 12) std::swap(day, month);
  if (year < 100) year += year < 70 ? 2000 : 1900;
  if (day > 31 || month > 12 || year > 9999) return std::nullopt;
  const year_month_day stated = std::chrono::year(year) / month / day;
  if (!stated.ok()) return std::nullopt;
  int hour = whole(to_number(hms[0]));
  if (hms.back() == "AM" || hms.back() == "PM") hour = hour % 12 + (hms.back() == "PM" ? 12 : 0);
  const Index day_of_year = (sys_days(stated) - sys_days(stated.year() / 1 / 0)).count();
  return delayed(time_of_day_in_year(year, day_of_year, hour, whole(to_number(hms[1])), 0),
                 1000 * to_number(hms[2]));
}

std::optional<Time> trigger_time(const Keywords& keywords) {
  const std::string zone = keywords.text("ACQUISITION_TIME_UTC").empty() ? "" : "_UTC";
  const auto count = [&](const std::string& keyword) {
    return whole(keywords.number(keyword).value_or(0));
  };
  return delayed(
      time_of(keywords.text("ACQUISITION_DATE" + zone), keywords.text("ACQUISITION_TIME" + zone)),
      count("ACQUISITION_TIME_MICROSECONDS" + zone) / 1e3 + count("ACQUISITION_NANOSECONDS") / 1e6);
}

/// SHOT_SEQUENCE_NUMBER, or else the number that the recorder named the file by.
int record_number(const Keywords& keywords) {
  const int shot = whole(keywords.number("SHOT_SEQUENCE_NUMBER").value_or(0));
  const std::vector<std::string_view> path = words_of(keywords.text("RAW_RECORD"), "/\\");
  if (shot > 0 || path.empty()) return shot;
  return whole(to_number(path.back().substr(0, path.back().find('.'))));
}

int trace_code(const Keywords& keywords) {
  using enum Role;
  constexpr std::pair<std::string_view, Role> kTypes[] = {
      {"DEAD", dead},        {"UPHOLE", uphole}, {"SWEEP", sweep}, {"PILOT", sweep},
      {"BREAK", time_break}, {"AUX", other},     {"TEST", other}};
  for (const auto& [word, role] : kTypes) {
    if (contains(keywords.text("TRACE_TYPE"), word)) return code_of(role);
  }
  constexpr std::pair<std::string_view, int> kReceivers[] = {
      {"HYDROPHONE", kPressure}, {"VERTICAL", kVertical},    {"INLINE", kInline},
      {"CROSSLINE", kCrossline}, {"SV_HORIZONTAL", kInline}, {"SH_HORIZONTAL", kCrossline}};
  for (const auto& [word, code] : kReceivers) {
    if (contains(keywords.text("RECEIVER"), word)) return code;
  }
  const std::string_view direction = keywords.text("REGISTRATION_DIRECTION");
  return direction.size() == 1 ? code_of_direction(direction[0]) : code_of(seismic);
}

/// Returns how many coordinates its location has.
Index read_station(const Keywords& keywords, const std::string& kind, Station& station) {
  const auto number = [&](const char* keyword) {
    const double value = keywords.number(kind + keyword).value_or(0);
    return std::abs(value) < 1e9 ? value : 0;
  };
  station.line = number("_LINE_NUMBER");
  station.point = number("_STATION_NUMBER");
  const std::vector<std::string_view> words = words_of(keywords.text(kind + "_LOCATION"), " ");
  std::array<double, 3> location{};
  for (std::size_t i = 0; i < std::min(words.size(), location.size()); ++i) {
    location[i] = to_number(words[i]);
  }
  place(station, location[0], location[1], location[2]);
  return std::isnan(location[0]) ? 0 : std::ssize(words);
}

}  // namespace

Keywords::Keywords(Fields strings, char terminator, const Keywords* file) : file_(file) {
  for (Index at = 1, length = 0; (length = strings.number(at, 2)) != 0; at += length) {
    is_broken_ = length < 2 || at + length - 1 > strings.size();
    if (length < 2) return;
    std::string_view stored = strings.text(at + 2, length - 2);
    stored = stored.substr(0, stored.find('\0'));
    if (terminator != ' ' && stored.ends_with(terminator)) stored.remove_suffix(1);
    std::string line = printable(stored);
    if (line.empty()) continue;
    lines_ += line + '\n';
    for (char& letter : line) letter = static_cast<char>(std::toupper(letter));
    const std::size_t blank = std::min(line.find(' '), line.size());
    values_.try_emplace(line.substr(0, blank), printable(std::string_view(line).substr(blank)));
  }
}

std::string_view Keywords::text(std::string_view keyword) const {
  if (const auto found = values_.find(keyword); found != values_.end()) return found->second;
  return file_ == nullptr ? std::string_view() : file_->text(keyword);
}

std::optional<double> Keywords::number(std::string_view keyword) const {
  const std::string_view value = text(keyword);
  if (value.empty()) return std::nullopt;
  return to_number(value.substr(0, value.find(' ')));
}

TraceInfo trace_info(const Keywords& keywords, double delay_s) {
  TraceInfo info{.record = record_number(keywords),
                 .channel = whole(keywords.number("CHANNEL_NUMBER").value_or(0)),
                 .code = trace_code(keywords),
                 .fold = whole(keywords.number("STACK").value_or(0))};
  // To the nanosecond, without the error of a decimal fraction.
  info.delay_ms = std::round(delay_s * 1e9) / 1e6;
  // This recorder states the time before the trigger as a positive number.
  if (contains(keywords.text("INSTRUMENT"), "SUMMIT X") && info.delay_ms > 0) info.delay_ms *= -1;
  info.start = trigger_time(keywords);

  const Index axes = std::min(read_station(keywords, "SOURCE", info.source),
                              read_station(keywords, "RECEIVER", info.receiver));
  const double along = info.receiver.x - info.source.x;
  const double across = info.receiver.y - info.source.y;
  if (axes > 0) info.offset = across == 0 ? along : std::hypot(along, across);
  return info;
}

}  // namespace lagwise::formats::seg2
