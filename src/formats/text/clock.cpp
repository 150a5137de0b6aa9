#include "formats/text/clock.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/text/text_table.hpp"

namespace lagwise::formats {
namespace {

namespace chrono = std::chrono;
using std::string_view;

constexpr int kFirstYear = 1900;
constexpr int kLastYear = 2150;  // so that any two times differ by less than 2^63 ns

bool is_digit(char code) { return code >= '0' && code <= '9'; }

/// Takes text from its front. Once a part is missing, it stays failed.
struct Scanner {
  string_view rest;
  bool has_failed = false;

  bool skip(string_view any_of) {
    const bool is_there = !rest.empty() && any_of.find(rest.front()) != string_view::npos;
    if (is_there) rest.remove_prefix(1);
    return is_there;
  }

  Index digits() const { return std::ranges::find_if_not(rest, is_digit) - rest.begin(); }

  Index number(Index width, Index highest) {
    has_failed = has_failed || digits() < width;
    Index value = 0;
    for (; width > 0 && !has_failed; --width, rest.remove_prefix(1)) {
      value = 10 * value + (rest.front() - '0');
    }
    has_failed = has_failed || value > highest;
    return value;
  }

  chrono::nanoseconds fraction() {
    Index value = 0;
    for (Index place = 100'000'000; !rest.empty() && is_digit(rest.front()); place /= 10) {
      value += place * (rest.front() - '0');
      rest.remove_prefix(1);
    }
    return chrono::nanoseconds(value);
  }

  bool is_done() const { return !has_failed && rest.empty(); }
};

}  // namespace

Time utc_of_gps(chrono::nanoseconds since_epoch) {
  // The years and months that began after a leap second.
  constexpr std::pair<int, unsigned> kLeaps[] = {
      {1981, 7}, {1982, 7}, {1983, 7}, {1985, 7}, {1988, 1}, {1990, 1},
      {1991, 1}, {1992, 7}, {1993, 7}, {1994, 7}, {1996, 1}, {1997, 7},
      {1999, 1}, {2006, 1}, {2009, 1}, {2012, 7}, {2015, 7}, {2017, 1}};
  Time time = chrono::sys_days(chrono::year(1980) / 1 / 6) + since_epoch;
  for (const auto& [year, month] : kLeaps) {
    if (time >= chrono::sys_days(chrono::year(year) / chrono::month(month) / 1)) {
      time -= chrono::seconds(1);
    }
  }
  return time;
}

std::optional<Time> parse_time(string_view text) {
  Scanner scan{text};
  const bool is_digits_only = scan.digits() == std::ssize(text);
  const chrono::year year(static_cast<int>(scan.number(4, kLastYear)));
  scan.skip("-/");
  const chrono::month month(scan.number(2, 12));
  scan.skip("-/");
  const chrono::year_month_day date(year, month, chrono::day(scan.number(2, 31)));
  scan.skip("Tt ");
  chrono::nanoseconds clock = chrono::hours(scan.number(2, 23));
  scan.skip(":");
  clock += chrono::minutes(scan.number(2, 59));
  scan.skip(":");
  clock += chrono::seconds(scan.number(2, 59));
  if (scan.skip(".,") || is_digits_only) clock += scan.fraction();
  scan.skip(" ");
  const int sign = scan.rest.starts_with('-') ? -1 : 1;
  if (scan.skip("+-")) {
    clock -= sign * chrono::hours(scan.number(2, 14));
    if (scan.skip(":") || !scan.rest.empty()) clock -= sign * chrono::minutes(scan.number(2, 59));
  } else if (scan.rest == "Z" || scan.rest == "z" || scan.rest == "UTC") {
    scan.rest = {};
  }
  if (!scan.is_done() || !date.ok() || year < chrono::year(kFirstYear)) return std::nullopt;
  return chrono::sys_days(date) + clock;
}

std::optional<Time> parse_gps_seconds(string_view text) {
  constexpr Index kLatest = 5'000'000'000;
  Scanner scan{text};
  chrono::nanoseconds since_epoch =
      chrono::seconds(scan.number(std::clamp<Index>(scan.digits(), 1, 10), kLatest) % kLatest);
  if (scan.skip(".,")) since_epoch += scan.fraction();
  if (scan.is_done()) return utc_of_gps(since_epoch);

  // With an exponent, a spreadsheet keeps too few digits for a time, and NumPy keeps them all.
  constexpr Index kFewestDigits = 18;
  const std::optional<double> seconds = to_number(text);
  if (!seconds || !(*seconds >= 0 && *seconds < kLatest) ||
      std::ranges::count_if(text, is_digit) < kFewestDigits) {
    return std::nullopt;
  }
  return utc_of_gps(chrono::microseconds(std::llround(*seconds * 1e6)));
}

std::string iso_time(Time time) {
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time - day);
  std::string text = fmt::format(
      "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:09}", static_cast<int>(date.year()),
      static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
      clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text + "Z";
}

}  // namespace lagwise::formats
