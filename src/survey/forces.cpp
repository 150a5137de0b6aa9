#include "survey/forces.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "survey/flat.hpp"
#include "survey/pilot_faults.hpp"
#include "survey/pilot_file.hpp"
#include "survey/shot_queue.hpp"

namespace lagwise::survey {
namespace {

using formats::Role;

// Traces marked dead that adjoin a force. Those that also adjoin the data are taken for receivers
// if they have a place on the ground.
Index count_dead_forces(std::span<const Shot::Trace> record) {
  const auto is = [&](Index i, Role role) {
    return i >= 0 && i < std::ssize(record) && record[i].info.role() == role;
  };
  const auto has_no_place = [](const Shot::Trace& trace) {
    const formats::TraceInfo& info = trace.info;
    return info.offset == 0 && !info.receiver.has_number() && !info.receiver.has_coordinates();
  };
  Index count = 0;
  for (Index begin = 0, end = 0; begin < std::ssize(record); begin = ++end) {
    while (is(end, Role::dead)) ++end;
    const auto adjoins = [&](Role role) { return is(begin - 1, role) || is(end, role); };
    if (!adjoins(Role::ground_force)) continue;
    const std::span<const Shot::Trace> dead = record.subspan(begin, end - begin);
    count += adjoins(Role::seismic) ? std::ranges::count_if(dead, has_no_place) : std::ssize(dead);
  }
  return count;
}

}  // namespace

Forces::Forces(const options::Settings& settings, Inputs& inputs, const formats::Warn& warn)
    : inputs_(inputs) {
  if (const std::vector<double> ends = settings.numbers(kForceChannel); !ends.empty()) {
    if (ends.back() < ends.front()) {
      fail(ErrorCode::invalid_argument, "expected a `force-channel` such as 3 or 3:5, but got {}",
           settings.text(kForceChannel));
    }
    channels_ = {static_cast<Index>(ends.front()) - 1, static_cast<Index>(ends.back())};
  }
  if (!settings.has(kForceFile)) return;
  file_ = std::make_unique<Inputs>(formats::open_pilot_source(
      {settings.text(kForceFile), {}, "force-"}, inputs.description().interval_us, warn));
  const Index traces = file_->find(formats::kMostSamples, 1).first;
  for_each_trace(*file_, {0, traces}, [&](const Shot::Trace& trace) {
    std::vector<detail::IndexRange>& stretches = records_[trace.info.record];
    const Index position = trace.run.first;
    if (stretches.empty() || stretches.back().end != position) stretches.push_back({position});
    stretches.back().end = position + 1;
    file_has_codes_ |= trace.info.is_auxiliary();
  });
}

bool Forces::is_marked(const formats::TraceInfo& info) const {
  return !file_ && !channels_ && info.role() == Role::ground_force;
}

void Forces::check_channels(const Shot& shot, Index traces, const std::string& place) const {
  if (channels_->end <= traces) return;
  fail(ErrorCode::bad_data,
       "{} has no ground force: `force-channel` is {}, but {} has only {} traces", shot.name,
       channels_->end, place, traces);
}

Forces::Traces Forces::in_shot(const Shot& shot) const {
  Traces traces;
  if (channels_) {
    check_channels(shot, shot.traces, "it");
    for_each_trace(inputs_, {shot.first + channels_->begin, shot.first + channels_->end},
                   [&](const Shot::Trace& trace) { traces.push_back(trace); });
    return traces;
  }
  std::ranges::copy_if(shot.auxiliary, std::back_inserter(traces),
                       [&](const Shot::Trace& trace) { return is_marked(trace.info); });
  if (traces.empty()) {
    fail(ErrorCode::bad_data,
         "{} has no ground force: none of its traces is of code 20; name the force with "
         "`force-channel N` or `force-file FILE`",
         shot.name);
  }
  return traces;
}

Forces::Traces Forces::record_in_file(const Shot& shot) const {
  const bool has_no_numbers = records_.size() == 1 && records_.contains(0);
  const auto found = has_no_numbers ? records_.begin() : records_.find(shot.number);
  Traces traces;
  if (found == records_.end()) return traces;
  for (const detail::IndexRange stretch : found->second) {
    for_each_trace(*file_, stretch, [&](const Shot::Trace& trace) { traces.push_back(trace); });
  }
  return traces;
}

Forces::Traces Forces::in_file(const Shot& shot) const {
  const std::string& name = file_->description().name;
  // A force is measured anew in each shot, so a file without numbers can serve only one.
  if (records_.size() == 1 && records_.contains(0) && shot.first > 0) {
    fail(
        ErrorCode::bad_data,
        "{} has no ground force: the traces of {} have no field record numbers, so they serve only "
        "the first shot",
        shot.name, name);
  }
  Traces traces = record_in_file(shot);
  std::set<std::tuple<std::int32_t, int>> channels;
  for (const Shot::Trace& trace : traces) {
    const bool repeats = !channels.emplace(trace.info.channel, trace.info.code).second;
    if (!repeats || trace.info.channel == 0) continue;
    fail(ErrorCode::bad_data,
         "{} has no certain ground force: {} holds channel {} of that field record twice",
         shot.name, name, trace.info.channel);
  }
  if (channels_ && !traces.empty()) {
    check_channels(shot, std::ssize(traces), "its record in " + name);
    return {traces.begin() + channels_->begin, traces.begin() + channels_->end};
  }
  std::erase_if(traces, [&](const Shot::Trace& trace) {
    return file_has_codes_ && trace.info.role() != Role::ground_force;
  });
  if (traces.empty()) {
    fail(ErrorCode::bad_data,
         "{} has no ground force: {} has no trace{} with its field record number", shot.name, name,
         file_has_codes_ && !channels_ ? " of code 20" : "");
  }
  return traces;
}

std::vector<Forces::Trace> Forces::read(const Shot& shot) const {
  const Inputs& source = file_ ? *file_ : inputs_;
  std::vector<Trace> forces;
  for (const auto& [run, info] : file_ ? in_file(shot) : in_shot(shot)) {
    const std::string name =
        fmt::format("the ground force of shot {} ({})", shot.number, source.trace_name(run.first));
    forces.push_back({read_pilot(source, run, name, Pilot::Origin::recorded), info, run.first});
  }
  return forces;
}

void Forces::add_levels(const Shot& shot, const Clean& clean, std::vector<double>& levels) const {
  try {
    for (Trace& force : read(shot)) {
      if (!is_finite(force.signal) || is_flat(force.signal.samples)) continue;
      clean(force.signal);
      levels.push_back(Signal(force.signal.samples).level);
    }
  } catch (const Error&) {
    return;  // It is thrown again in the shot's turn.
  }
}

// The record is divided by its force, so a channel's wrong gain would scale it.
void Forces::check_level(const Pilot& force) const {
  constexpr double kMostRatio = 5;  // drive levels differ by less
  if (!usual_level_) return;
  const double level = Signal(force.samples).level;
  if (level * kMostRatio >= *usual_level_ && level <= *usual_level_ * kMostRatio) return;
  fail(ErrorCode::bad_data,
       "{} has a level of {:.3g}, but the first shots' forces have {:.3g}; correct its gain, or "
       "pass `trust-force` if the vibrator really shook so",
       force.name, level, *usual_level_);
}

void Forces::learn_fleet(ShotQueue& shots, const Clean& clean) {
  // Enough to outvote one odd shot, and few for a pipe to hold.
  constexpr Index kFirstShots = 3;
  std::vector<Index> counts, with_dead;
  std::vector<double> levels;
  for (Index ahead = 0, seen = 0; seen < kFirstShots; ++ahead) {
    const std::shared_ptr<const Shot> shot = shots.peek(ahead);
    if (!shot || (shot->is_omitted && seen > 0)) break;
    if (shot->is_omitted) continue;
    ++seen;
    add_levels(*shot, clean, levels);
    if (channels_) continue;
    Traces record = file_ ? record_in_file(*shot) : Traces();
    if (!file_) {
      for_each_trace(inputs_, {shot->first, shot->end()},
                     [&](const Shot::Trace& trace) { record.push_back(trace); });
    }
    const Index count = std::ranges::count_if(record, [&](const Shot::Trace& trace) {
      return (file_ && !file_has_codes_) || trace.info.role() == Role::ground_force;
    });
    if (count == 0 || shot->doubt) continue;
    counts.push_back(count);
    with_dead.push_back(count + count_dead_forces(record));
  }
  // Of two, the louder is the live one.
  std::ranges::sort(levels);
  if (!levels.empty()) usual_level_ = levels[levels.size() / 2];
  if (counts.empty()) return;
  std::ranges::sort(counts);
  usual_forces_ = counts[counts.size() / 2];
  with_dead_forces_ = std::ranges::min(with_dead);
}

void Forces::check_fleet(const Shot& shot, Index forces) const {
  const Index fleet = std::max(usual_forces_, with_dead_forces_);
  if (forces >= fleet) return;
  fail(ErrorCode::bad_data,
       "{} has only {} of the {} ground forces that the first shots have{}; name the forces with "
       "`force-channel N:LAST`, or pass `trust-force` if no other vibrator swept",
       shot.name, forces, fleet,
       fleet > usual_forces_ ? ", counting the traces marked dead beside them" : "");
}

std::string Forces::describe(bool names_files) const {
  std::string text = file_ && !file_has_codes_ ? "The traces" : "The traces of code 20";
  if (channels_) {
    text = channels_->end == channels_->begin + 1
               ? fmt::format("Trace {}", channels_->end)
               : fmt::format("Traces {} to {}", channels_->begin + 1, channels_->end);
  }
  text += " of each shot";
  return file_ ? text + ", from " + (names_files ? file_->description().name : "a file") : text;
}

}  // namespace lagwise::survey
