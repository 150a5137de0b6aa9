#include "survey/continuous/continuous.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "formats/file_options.hpp"
#include "formats/text/station_table.hpp"
#include "survey/continuous/receivers.hpp"

namespace lagwise::survey {
namespace {

using formats::StationTable;
using formats::Time;
using formats::TraceInfo;
using options::Option;
using Survey = ShotCutter::Survey;

constexpr Option kSourceCoordinates{.name = "source-coordinates",
                                    .value = "FILE",
                                    .help = "SPS, or a table of point, x and y",
                                    .type = options::Type::input,
                                    .needs = "shots"};
constexpr Option kReceiverCoordinates{
    .name = "receiver-coordinates",
    .value = "FILE",
    .help = "SPS, or a table of x and y by receiver, point or channel",
    .type = options::Type::input,
    .needs = "shots"};

void place_receivers(std::vector<Receiver>& receivers, const StationTable& table) {
  for (Receiver& receiver : receivers) {
    if (TraceInfo{.code = receiver.code}.is_auxiliary()) continue;
    const auto found = table.find(receiver.station, receiver.timeline.name(),
                                  is_known_by_channel(receiver) ? receiver.channel : -1);
    if (!found) {
      fail(ErrorCode::bad_data, "{} has no row for the receiver {}; add one", table.name(),
           receiver.timeline.name());
    }
    receiver.station = *found;
  }
}

void place_shots(std::vector<formats::TimedShot>& shots, const StationTable& table) {
  for (formats::TimedShot& shot : shots) {
    const formats::Station& own = shot.source;
    if (!own.has_number()) {
      fail(ErrorCode::bad_data, "shot {} has no point to look up in {}; give `shots` that column",
           shot.number, table.name());
    }
    const auto found = table.find(own);
    if (!found) {
      fail(ErrorCode::bad_data, "{} has no row for shot {}, at {}point {}; add one", table.name(),
           shot.number, own.line != 0 ? fmt::format("line {} ", own.line) : "", own.point);
    }
    if (own.has_coordinates() && std::hypot(own.x - found->x, own.y - found->y) > 1) {
      fail(ErrorCode::bad_data,
           "shot {} is at {}, {} by its table, but at {}, {} by {}; delete the table's x and y, or "
           "leave out `source-coordinates`",
           shot.number, own.x, own.y, found->x, found->y, table.name());
    }
    shot.source = *found;
  }
}

// Degrees beside a map's metres would give offsets of thousands of kilometres.
void check_same_units(const Survey& survey) {
  constexpr double kNone = std::numeric_limits<double>::infinity();
  const auto nearest_and_farthest = [&](const auto& all, auto station_of) {
    std::pair range(kNone, -kNone);
    for (const auto& one : all) {
      const formats::Station& station = one.*station_of;
      if (!station.has_coordinates()) continue;
      const double size = std::max(std::abs(station.x), std::abs(station.y));
      range = {std::min(range.first, size), std::max(range.second, size)};
    }
    return range;
  };
  const auto sources = nearest_and_farthest(survey.shots, &formats::TimedShot::source);
  const auto receivers = nearest_and_farthest(survey.receivers, &Receiver::station);
  const auto [low, high] = std::minmax(sources, receivers);
  if (low.second > 360 || high.first < 1e5 || high.first == kNone) return;
  fail(ErrorCode::bad_data,
       "the sources' coordinates reach {:.10g} and the receivers' {:.10g}, so one set seems to be "
       "in degrees; give both in one map's units, with `source-coordinates` or "
       "`receiver-coordinates`",
       sources.second, receivers.second);
}

void check_whole_seconds(const Survey& survey, const std::string& table,
                         const formats::Warn& warn) {
  const auto is_whole = [](const formats::TimedShot& shot) {
    return std::chrono::floor<std::chrono::seconds>(shot.time) == shot.time;
  };
  if (survey.shots.size() < 2 || !std::ranges::all_of(survey.shots, is_whole)) return;
  warn(fmt::format(
      "all times in {} are whole seconds; if they were rounded, records are off by up to a second",
      table));
}

/// Names what is missing. Throws if everything is.
void check_recorded(const Survey& survey, const TimeSpan& recorded, const std::string& table,
                    const formats::Warn& warn) {
  const Index shots = std::ssize(survey.shots);
  std::vector<bool> is_recorded(shots);
  std::vector<std::string> idle;
  std::vector<std::string> broken;
  Index dead = 0;
  for (const Receiver& receiver : survey.receivers) {
    Index held = 0;
    for (Index shot = 0; shot < shots; ++shot) {
      const Time time = survey.shots[shot].time;
      if (time > recorded.last || !receiver.timeline.holds(time, survey.samples)) continue;
      is_recorded[shot] = true;
      ++held;
    }
    if (held == 0) idle.push_back(receiver.timeline.name());
    if (held < shots) broken.push_back(receiver.timeline.name());
    dead += shots - held;
  }
  TimeSpan fired;
  std::vector<std::string> missed;
  for (Index shot = 0; shot < shots; ++shot) {
    fired.add(survey.shots[shot].time);
    if (!is_recorded[shot]) missed.push_back(std::to_string(survey.shots[shot].number));
  }
  if (std::ssize(missed) == shots) {
    fail(ErrorCode::bad_data,
         "no receiver recorded all {:g} s of any shot: the shots of {} are {}, and the records run "
         "{}; "
         "check the table's date and time zone",
         (survey.samples - 1) * survey.interval_us / 1e6, table, fired.text(), recorded.text());
  }
  if (dead > 0) {
    warn(fmt::format("gaps leave {} of the table's {} traces dead, at the receiver(s) {}", dead,
                     shots * std::ssize(survey.receivers), first_few(broken)));
  }
  if (!missed.empty()) {
    warn(fmt::format("no receiver recorded the shot(s) {} of {}; the records run {}",
                     first_few(missed), table, recorded.text()));
  }
  if (!idle.empty()) {
    warn(fmt::format("no shot was recorded by the receiver(s) {}; check the clock and the date",
                     first_few(idle)));
  }
}

}  // namespace

options::OptionGroup continuous_options() {
  return {"Continuous records", {&kShots, &kGather, &kSourceCoordinates, &kReceiverCoordinates}};
}

std::unique_ptr<formats::Source> cut_shots(
    std::vector<std::unique_ptr<formats::Source>> inputs, const options::Settings& settings,
    const std::function<Index(double interval_us)>& samples_for, const formats::Warn& warn) {
  Survey survey{.inputs = std::move(inputs),
                .gather = static_cast<Gather>(settings.word(kGather).value_or(0))};
  survey.shots = formats::read_shot_table(settings.text(kShots));
  if (settings.has(kSourceCoordinates)) {
    place_shots(survey.shots, {settings.text(kSourceCoordinates), StationTable::Kind::sources});
  }
  survey.interval_us = common_interval_us(survey.inputs);
  survey.samples = samples_for(survey.interval_us);
  const TimeSpan recorded = find_receivers(survey, settings.has(formats::kSalvage), warn);
  if (settings.has(kReceiverCoordinates)) {
    place_receivers(survey.receivers,
                    {settings.text(kReceiverCoordinates), StationTable::Kind::receivers});
  }
  number_channels(survey.receivers);
  check_same_units(survey);
  check_recorded(survey, recorded, settings.text(kShots), warn);
  check_whole_seconds(survey, settings.text(kShots), warn);
  return std::make_unique<ShotCutter>(std::move(survey));
}

}  // namespace lagwise::survey
