#include "formats/recorders/clock.hpp"

#include <cmath>

namespace lagwise::formats {
namespace {

using namespace std::chrono;

// Any two times, delays included, differ by less than the range of their type.
constexpr int kFirstYear = 1900;
constexpr int kLastYear = 2150;
constexpr Index kMostMicroseconds = Index{170} * 365 * 86400 * 1'000'000;
constexpr double kMostDelayMs = 1e11;

// The months that began with one more leap second.
constexpr year_month kLeapSeconds[] = {
    1981y / 7, 1982y / 7, 1983y / 7, 1985y / 7, 1988y / 1, 1990y / 1,
    1991y / 1, 1992y / 7, 1993y / 7, 1994y / 7, 1996y / 1, 1997y / 7,
    1999y / 1, 2006y / 1, 2009y / 1, 2012y / 7, 2015y / 7, 2017y / 1};

}  // namespace

std::optional<Time> time_of_day_in_year(Index year, Index day, Index hour, Index minute,
                                        Index second) {
  if (year < kFirstYear || year > kLastYear || day < 1 || day > 366 || hour < 0 || hour > 23 ||
      minute < 0 || minute > 59 || second < 0 || second > 60) {
    return std::nullopt;
  }
  return sys_days(std::chrono::year(static_cast<int>(year)) / 1 / 1) + days(day - 1) + hours(hour) +
         minutes(minute) + seconds(second);
}

std::optional<Time> time_of_unix_us(Index microseconds) {
  if (microseconds <= 0 || microseconds > kMostMicroseconds) return std::nullopt;
  return Time(std::chrono::microseconds(microseconds));
}

std::optional<Time> time_of_gps_us(Index microseconds) {
  if (microseconds <= 0 || microseconds > kMostMicroseconds) return std::nullopt;
  Time time = sys_days(1980y / 1 / 6) + std::chrono::microseconds(microseconds);
  for (const year_month month : kLeapSeconds) {
    if (time - 1s >= sys_days(month / 1)) time -= 1s;
  }
  return time;
}

std::optional<Time> delayed(std::optional<Time> time, double milliseconds) {
  if (!time || milliseconds == 0) return time;
  if (!(std::abs(milliseconds) < kMostDelayMs)) return std::nullopt;
  return *time + nanoseconds(std::llround(milliseconds * 1e6));
}

}  // namespace lagwise::formats
