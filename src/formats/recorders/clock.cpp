#include "formats/recorders/clock.hpp"

#include <cmath>

#include "formats/text/clock.hpp"

namespace lagwise::formats {
namespace {

using namespace std::chrono;

// Any two times, delays included, differ by less than the range of their type.
constexpr int kFirstYear = 1900;
constexpr int kLastYear = 2150;
constexpr Index kMostMicroseconds = Index{170} * 365 * 86400 * 1'000'000;
constexpr double kMostDelayMs = 1e11;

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
  return utc_of_gps(std::chrono::microseconds(microseconds));
}

std::optional<Time> delayed(std::optional<Time> time, double milliseconds) {
  if (!time || milliseconds == 0) return time;
  if (!(std::abs(milliseconds) < kMostDelayMs)) return std::nullopt;
  return *time + nanoseconds(std::llround(milliseconds * 1e6));
}

}  // namespace lagwise::formats
