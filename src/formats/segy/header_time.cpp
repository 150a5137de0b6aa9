#include "formats/segy/header_time.hpp"

#include "formats/text/clock.hpp"

namespace lagwise::formats::segy {
namespace {

namespace chrono = std::chrono;
namespace field = trace_field;

constexpr int kUtcBasis = 4;
constexpr int kGpsBasis = 5;
constexpr chrono::sys_days kGpsEpoch = chrono::year(1980) / chrono::January / 6;

chrono::sys_days new_year(chrono::year year) { return year / chrono::January / 1; }

}  // namespace

std::optional<Time> read_time(const HeaderReader& header) {
  const auto within = [&](Field<std::int16_t> part, int lowest, int highest) {
    return header.get(part) >= lowest && header.get(part) <= highest;
  };
  if (!within(field::kDay, 1, 366) || !within(field::kHour, 0, 24) ||
      !within(field::kMinute, 0, 59) || !within(field::kSecond, 0, 60)) {
    return std::nullopt;
  }
  int year = header.get(field::kYear);
  if (within(field::kYear, 1, 99)) year += year < 70 ? 2000 : 1900;
  if (year < 1900 || year > 2200) return std::nullopt;
  const Time time = new_year(chrono::year(year)) + chrono::days(header.get(field::kDay) - 1) +
                    chrono::hours(header.get(field::kHour)) +
                    chrono::minutes(header.get(field::kMinute)) +
                    chrono::seconds(header.get(field::kSecond));
  return header.get(field::kTimeBasis) == kGpsBasis ? utc_of_gps(time - kGpsEpoch) : time;
}

std::int32_t write_time(const HeaderEditor& header, Time time) {
  const chrono::sys_days day = chrono::floor<chrono::days>(time);
  const chrono::year year = chrono::year_month_day(day).year();
  const chrono::hh_mm_ss clock(time - day);
  header.set(field::kYear, static_cast<int>(year));
  header.set(field::kDay, (day - new_year(year)).count() + 1);
  header.set(field::kHour, clock.hours().count());
  header.set(field::kMinute, clock.minutes().count());
  header.set(field::kSecond, clock.seconds().count());
  header.set(field::kTimeBasis, kUtcBasis);
  return static_cast<std::int32_t>(clock.subseconds().count());
}

}  // namespace lagwise::formats::segy
