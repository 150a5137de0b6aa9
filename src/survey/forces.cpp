#include "survey/forces.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "survey/pilot_file.hpp"
#include "survey/shot_scanner.hpp"

namespace lagwise::survey {

using formats::Role;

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

Forces::Traces Forces::in_file(const Shot& shot) const {
  const std::string& name = file_->description().name;
  // A force is measured anew in each shot, so a file without numbers can serve only one.
  const bool serves_first = records_.size() == 1 && records_.contains(0);
  const auto found = serves_first ? records_.begin() : records_.find(shot.number);
  if (serves_first && shot.first > 0) {
    fail(
        ErrorCode::bad_data,
        "{} has no ground force: the traces of {} have no field record numbers, so they serve only "
        "the first shot",
        shot.name, name);
  }
  Traces traces;
  if (found != records_.end()) {
    for (const detail::IndexRange stretch : found->second) {
      for_each_trace(*file_, stretch, [&](const Shot::Trace& trace) { traces.push_back(trace); });
    }
  }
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
