#include "survey/continuous/receivers.hpp"

#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "core/fail.hpp"
#include "survey/continuous/interpolator.hpp"

namespace lagwise::survey {
namespace {

using formats::Time;
using formats::TraceInfo;

// What is sampled this slowly is a node's state of health, not ground motion.
constexpr double kHealthIntervalUs = 1e5;

std::chrono::nanoseconds duration_of(Index samples, double interval_us) {
  return std::chrono::nanoseconds(std::llround(samples * interval_us * 1000));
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

}  // namespace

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

bool is_known_by_channel(const Receiver& receiver) {
  return receiver.timeline.name().starts_with("channel");
}

std::string first_few(const std::vector<std::string>& names) {
  constexpr std::size_t kShown = 8;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), kShown); ++i) {
    text += (i > 0 ? ", " : "") + names[i];
  }
  return names.size() > kShown ? fmt::format("{} and {} more", text, names.size() - kShown) : text;
}

TimeSpan find_receivers(ShotCutter::Survey& survey, bool salvages, const formats::Warn& warn) {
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

}  // namespace lagwise::survey
