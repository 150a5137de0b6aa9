#include "survey/continuous/continuous.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "core/fail.hpp"
#include "formats/file_options.hpp"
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

// What is sampled this slowly is a node's state of health, not ground motion.
constexpr double kHealthIntervalUs = 1e5;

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
    if (own.interval_us && (first == nullptr || first->interval_us >= kHealthIntervalUs)) {
      first = &own;
    }
  }
  if (first == nullptr) {
    fail(ErrorCode::bad_data, "no input states its sample interval; pass `interval`");
  }
  return first->interval_us.value_or(0);
}

// A trace's header may round the file's.
double own_interval_us(const formats::Description& file, const TraceInfo& info, double common_us) {
  const double file_us = file.interval_us.value_or(common_us);
  const bool states_own = !file.interval_is_given && info.interval_us > 0 &&
                          (info.interval_us != std::round(file_us) || file.is_continuous);
  return states_own ? info.interval_us : file_us;
}

// Over that many samples a slightly different rate adds up.
void check_interval(const formats::Description& file, Index trace, double own_us, double others_us,
                    Index samples) {
  if (std::abs(own_us - others_us) * samples <= 0.1 * others_us) return;
  fail(ErrorCode::bad_data,
       "trace {} of {} has a sample interval of {:.10g} us, but others have {:.10g} us; run them "
       "as separate jobs",
       trace + 1, file.name, own_us, others_us);
}

void check_piece(const formats::Description& file, Index trace, const TraceInfo& info) {
  if (!info.start) {
    fail(ErrorCode::bad_data,
         "trace {} of {} has no date and time, so `shots` cannot be cut from it", trace + 1,
         file.name);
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

// miniSEED's names have no padding, and station 9 belongs before station 10.
std::string sort_key(const std::string& name) {
  if (name.find(' ') != std::string::npos) return name;
  constexpr std::string_view kDigits = "0123456789";
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t end = std::min(name.find_first_not_of(kDigits, at), name.size());
    key += end == at ? name.substr(at, 1) : fmt::format("{:0>10}", name.substr(at, end - at));
    at = std::max(end, at + 1);
  }
  return key + ' ' + name;
}

// Otherwise its channel is only its place in its file, and may repeat from file to file.
bool is_known_by_channel(const Receiver& receiver) {
  return receiver.timeline.name().starts_with("channel");
}

/// When and in which files a receiver's pieces begin and end.
struct Life {
  const Receiver* receiver = nullptr;
  TimeSpan span;
  const formats::Description* first_file = nullptr;
  const formats::Description* last_file = nullptr;

  void add(Time start, Time end, const formats::Description& file) {
    if (start < span.first) first_file = &file;
    if (end > span.last) last_file = &file;
    span.add(start);
    span.add(end);
  }
};

// Running trace numbers, or a position that wanders, would make many receivers of one.
void check_not_split(const std::map<std::string, Life>& lives, double interval_us) {
  std::multimap<Time, const Life*> ends;
  for (const auto& [name, life] : lives) ends.emplace(life.span.last, &life);
  const auto reach = duration_of(3, interval_us) / 2;
  for (const auto& [name, life] : lives) {
    const Receiver& later = *life.receiver;
    const Time start = life.span.first;
    for (auto end = ends.lower_bound(start - reach);
         end != ends.end() && end->first <= start + reach; ++end) {
      const Life& before = *end->second;
      const Receiver& earlier = *before.receiver;
      const bool shares_place =
          earlier.station.x == later.station.x && earlier.station.y == later.station.y;
      if (before.last_file != life.first_file || before.span.first >= start ||
          earlier.code != later.code || (earlier.channel != later.channel && !shares_place)) {
        continue;
      }
      fail(ErrorCode::bad_data,
           "in {}, the receiver {} ends at {}, just where {} begins, so they seem to be one; give "
           "all pieces of a receiver one channel number and one position",
           life.first_file->name, earlier.timeline.name(), formats::iso_time(start),
           later.timeline.name());
    }
  }
}

/// "a, b, c and 7 more"
std::string first_few(const std::vector<std::string>& names) {
  constexpr std::size_t kShown = 8;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), kShown); ++i) {
    text += (i > 0 ? ", " : "") + names[i];
  }
  return names.size() > kShown ? fmt::format("{} and {} more", text, names.size() - kShown) : text;
}

/// Sorts the pieces of all inputs by receiver and time, and returns the span of them all.
TimeSpan find_receivers(Survey& survey, bool salvages, const formats::Warn& warn) {
  const double interval_us = survey.interval_us;
  std::vector<Time> times;
  times.reserve(survey.shots.size());
  for (const formats::TimedShot& shot : survey.shots) times.push_back(shot.time);
  std::ranges::sort(times);
  const Timeline::IsNeeded is_needed = [&](const Pieces& pieces) {
    constexpr Index kMargin = kInterpolationReach + 2;
    const auto next = std::ranges::lower_bound(
        times, pieces.start - duration_of(survey.samples + kMargin, interval_us));
    // The receiver's own rate may be a little lower.
    const Index length = pieces.length() + pieces.length() / survey.samples;
    return next != times.end() &&
           *next <= pieces.start + duration_of(length + kMargin, interval_us);
  };

  constexpr Index kListed = 256;
  std::vector<TraceInfo> infos(kListed);
  std::map<std::string, Receiver> receivers;
  std::map<std::string, Life> unnumbered;
  std::set<std::string> health_channels;
  TimeSpan recorded;
  for (const auto& input : survey.inputs) {
    const formats::Description& file = input->description();
    for (auto run = input->find(0, kListed); run.traces > 0;
         run = input->find(run.end(), kListed)) {
      input->list(run.first, std::span(infos).first(run.traces));
      for (Index trace = run.first; trace < run.end(); ++trace) {
        const TraceInfo& info = infos[trace - run.first];
        if (info.is_dead() || run.samples == 0) continue;
        check_piece(file, trace, info);
        const std::string name = input->receiver_name(trace);
        const double own_us = own_interval_us(file, info, interval_us);
        if (file.is_continuous && own_us >= std::max(kHealthIntervalUs, 10 * interval_us)) {
          health_channels.insert(name);
          continue;
        }
        check_interval(file, trace, own_us, interval_us, survey.samples);
        const std::string key = sort_key(name);
        auto found = receivers.find(key);
        if (found == receivers.end()) {
          found = receivers
                      .emplace(key, Receiver{Timeline(without_padding(name), own_us, salvages),
                                             info.receiver, info.channel, info.code, info.sweep})
                      .first;
        }
        Receiver& receiver = found->second;
        check_interval(file, trace, own_us, receiver.timeline.interval_us(), run.samples);
        const Time start = info.start.value_or(Time()) + duration_of(1, 1000 * info.delay_ms);
        receiver.timeline.add({input.get(), trace, run.samples, start}, is_needed);
        const Time end = start + duration_of(run.samples, own_us);
        recorded.add(start);
        recorded.add(end);
        if (!is_known_by_channel(receiver)) continue;
        unnumbered.try_emplace(name, Life{&receiver}).first->second.add(start, end, file);
      }
    }
  }
  check_not_split(unnumbered, interval_us);
  if (!health_channels.empty()) {
    warn("left out as channels of health, with 10 samples a second or fewer: " +
         first_few({health_channels.begin(), health_channels.end()}));
  }
  if (receivers.empty()) fail(ErrorCode::bad_data, "the inputs hold no live traces to cut");
  for (auto& [name, receiver] : receivers) {
    receiver.timeline.join(is_needed);
    survey.receivers.push_back(std::move(receiver));
  }
  return recorded;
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
  if (survey.gather == Gather::receiver) check_gather(settings);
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
