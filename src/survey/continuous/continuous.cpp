#include "survey/continuous/continuous.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/fail.hpp"
#include "formats/text/clock.hpp"
#include "formats/text/station_table.hpp"
#include "survey/continuous/interpolator.hpp"
#include "survey/continuous/shot_cutter.hpp"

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

struct TimeSpan {
  Time first = Time::max();
  Time last = Time::min();

  void add(Time time) {
    first = std::min(first, time);
    last = std::max(last, time);
  }
  std::string text() const {
    return fmt::format("from {} to {}", formats::iso_time(first), formats::iso_time(last));
  }
};

std::chrono::nanoseconds duration_of(Index samples, double interval_us) {
  return std::chrono::nanoseconds(std::llround(samples * interval_us * 1000));
}

void check_gather(const options::Settings& settings) {
  for (const std::string_view name : {"stack", "ground-force", "skip-bad-shots", "shot-log"}) {
    if (!settings.has(Option{.name = name})) continue;
    fail(ErrorCode::invalid_argument,
         "`{}` needs each shot's traces together; leave out `gather receiver`", name);
  }
}

double common_interval_us(const std::vector<std::unique_ptr<formats::Source>>& inputs) {
  const formats::Description* first = nullptr;
  for (const auto& input : inputs) {
    const formats::Description& own = input->description();
    if (own.is_pipe) {
      fail(ErrorCode::invalid_argument,
           "`shots` reads its inputs in any order, but {} is a pipe; save it as a file", own.name);
    }
    if (own.other_interval_us && !own.interval_is_given) {
      fail(ErrorCode::bad_data, "the headers of {} state two sample intervals; pass `interval`",
           own.name);
    }
    if (first == nullptr && own.interval_us) first = &own;
  }
  if (first == nullptr) {
    fail(ErrorCode::bad_data, "no input states its sample interval; pass `interval`");
  }
  return first->interval_us.value_or(0);
}

void check_piece(const formats::Description& file, Index trace, Index samples,
                 const TraceInfo& info, double interval_us) {
  if (!info.start) {
    fail(ErrorCode::bad_data,
         "trace {} of {} has no date and time, so `shots` cannot be cut from it", trace + 1,
         file.name);
  }
  // Over a long piece a slightly different rate adds up. A trace's header may round the file's.
  const double file_us = file.interval_us.value_or(interval_us);
  const bool states_own = !file.interval_is_given && info.interval_us > 0 &&
                          (info.interval_us != std::round(file_us) || file.is_continuous);
  const double own_us = states_own ? info.interval_us : file_us;
  if (std::abs(own_us - interval_us) * samples > 0.1 * interval_us) {
    fail(ErrorCode::bad_data,
         "trace {} of {} has a sample interval of {:.10g} us, but others have {:.10g} us; run them "
         "as separate jobs",
         trace + 1, file.name, own_us, interval_us);
  }
  if (info.correlated.value_or(false) && !file.correlated) {
    fail(ErrorCode::bad_data,
         "trace {} of {} is marked as correlated, so it is no continuous record", trace + 1,
         file.name);
  }
}

// Names pad their numbers, so that they sort.
std::string without_padding(std::string name) {
  const auto repeats =
      std::ranges::unique(name, [](char one, char next) { return one == ' ' && next == ' '; });
  name.erase(repeats.begin(), repeats.end());
  return name;
}

/// Sorts the pieces of all inputs by receiver and time, and returns the span of them all.
TimeSpan find_receivers(Survey& survey) {
  const double interval_us = survey.interval_us;
  std::vector<Time> times;
  times.reserve(survey.shots.size());
  for (const formats::TimedShot& shot : survey.shots) times.push_back(shot.time);
  std::ranges::sort(times);
  const Timeline::IsNeeded is_needed = [&](const Pieces& pieces) {
    constexpr Index kMargin = kInterpolationReach + 2;
    const auto next = std::ranges::lower_bound(
        times, pieces.start - duration_of(survey.samples + kMargin, interval_us));
    return next != times.end() &&
           *next <= pieces.start + duration_of(pieces.length() + kMargin, interval_us);
  };

  constexpr Index kListed = 256;
  std::vector<TraceInfo> infos(kListed);
  std::map<std::string, Receiver> receivers;
  TimeSpan recorded;
  for (const auto& input : survey.inputs) {
    for (auto run = input->find(0, kListed); run.traces > 0;
         run = input->find(run.end(), kListed)) {
      input->list(run.first, std::span(infos).first(run.traces));
      for (Index trace = run.first; trace < run.end(); ++trace) {
        const TraceInfo& info = infos[trace - run.first];
        if (info.is_dead() || run.samples == 0) continue;
        check_piece(input->description(), trace, run.samples, info, interval_us);
        const std::string name = input->receiver_name(trace);
        auto found = receivers.find(name);
        if (found == receivers.end()) {
          found = receivers
                      .emplace(name, Receiver{Timeline(without_padding(name), interval_us),
                                              info.receiver, info.channel, info.code, info.sweep})
                      .first;
        }
        const Time start = info.start.value_or(Time()) + duration_of(1, 1000 * info.delay_ms);
        found->second.timeline.add({input.get(), trace, run.samples, start}, is_needed);
        recorded.add(start);
        recorded.add(start + duration_of(run.samples, interval_us));
      }
    }
  }
  if (receivers.empty()) fail(ErrorCode::bad_data, "the inputs hold no live traces to cut");
  for (auto& [name, receiver] : receivers) {
    receiver.timeline.join(is_needed);
    survey.receivers.push_back(std::move(receiver));
  }
  return recorded;
}

// Otherwise its channel is only its place in its file, and may repeat from file to file.
bool is_known_by_channel(const Receiver& receiver) {
  return receiver.timeline.name().starts_with("channel");
}

void number_channels(std::vector<Receiver>& receivers) {
  std::int32_t previous = 0;
  const bool are_names = std::ranges::all_of(receivers, [&](const Receiver& receiver) {
    return is_known_by_channel(receiver) &&
           receiver.channel > std::exchange(previous, receiver.channel);
  });
  if (are_names) return;
  std::int32_t channel = 0;
  for (Receiver& receiver : receivers) receiver.channel = ++channel;
}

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

void check_any_recorded(const Survey& survey, const TimeSpan& recorded, const std::string& table) {
  TimeSpan fired;
  for (const formats::TimedShot& shot : survey.shots) {
    fired.add(shot.time);
    for (const Receiver& receiver : survey.receivers) {
      if (shot.time > recorded.last || shot.time < recorded.first - std::chrono::seconds(1)) break;
      if (receiver.timeline.locate(shot.time, survey.samples)) return;
    }
  }
  fail(ErrorCode::bad_data,
       "no receiver recorded all {:g} s of any shot: the shots of {} are {}, and the records run "
       "{}; "
       "check the table's date and time zone",
       (survey.samples - 1) * survey.interval_us / 1e6, table, fired.text(), recorded.text());
}

}  // namespace

options::OptionGroup continuous_options() {
  return {"Continuous records", {&kShots, &kGather, &kSourceCoordinates, &kReceiverCoordinates}};
}

std::unique_ptr<formats::Source> cut_shots(
    std::vector<std::unique_ptr<formats::Source>> inputs, const options::Settings& settings,
    const std::function<Index(double interval_us)>& samples_for, const formats::Warn& /*warn*/) {
  Survey survey{.inputs = std::move(inputs),
                .gather = static_cast<Gather>(settings.word(kGather).value_or(0))};
  if (survey.gather == Gather::receiver) check_gather(settings);
  survey.shots = formats::read_shot_table(settings.text(kShots));
  if (settings.has(kSourceCoordinates)) {
    place_shots(survey.shots, {settings.text(kSourceCoordinates), StationTable::Kind::sources});
  }
  survey.interval_us = common_interval_us(survey.inputs);
  survey.samples = samples_for(survey.interval_us);
  const TimeSpan recorded = find_receivers(survey);
  if (settings.has(kReceiverCoordinates)) {
    place_receivers(survey.receivers,
                    {settings.text(kReceiverCoordinates), StationTable::Kind::receivers});
  }
  number_channels(survey.receivers);
  check_any_recorded(survey, recorded, settings.text(kShots));
  return std::make_unique<ShotCutter>(std::move(survey));
}

}  // namespace lagwise::survey
