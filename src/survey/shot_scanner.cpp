#include "survey/shot_scanner.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"

namespace lagwise::survey {
namespace {

using formats::Role;
using formats::TraceInfo;
using formats::TraceRun;

constexpr Index kTracesListedAtOnce = 16;
constexpr Index kMostAuxiliary = 4096;
// Smaller shots are read in full: that costs little, and their ends are weak evidence.
constexpr Index kFewestSkipped = 64;

std::string describe_stray(const TraceInfo& info, Index position, const Shot& shot,
                           const Inputs& inputs) {
  return fmt::format(
      "{} belongs to shot {}, but lies within {}; sort the traces by shot, or pass `shot-traces N`",
      inputs.trace_name(position), info.record, shot.name);
}

// An auxiliary trace may have its own vibrator's coordinates.
bool has_moved_on(const TraceInfo& lead, const TraceInfo& next) {
  const formats::Station &from = lead.source, &to = next.source;
  if (from.has_number() && to.has_number()) return from.line != to.line || from.point != to.point;
  return from.has_coordinates() && to.has_coordinates() && !lead.is_auxiliary() &&
         next.role() == Role::seismic && (from.x != to.x || from.y != to.y);
}

}  // namespace

void doubt(Shot& shot, const std::string& reason) {
  if (!shot.doubt) shot.doubt = std::make_exception_ptr(Error(ErrorCode::bad_data, reason));
}

void for_each_trace(Inputs& inputs, detail::IndexRange positions,
                    const std::function<void(const Shot::Trace&)>& see) {
  constexpr Index kBlock = 256;
  std::vector<TraceInfo> infos;
  for (Index first = positions.begin; first < positions.end;) {
    const TraceRun run = inputs.find(first, std::min(positions.end - first, kBlock));
    infos.resize(run.traces);
    inputs.list(first, infos);
    for (const TraceInfo& info : infos) see({{first++, 1, run.samples, run.header_size}, info});
  }
}

void check_belongs(const TraceInfo& info, Index position, const Shot& shot, const Inputs& inputs) {
  if (info.record == shot.number) return;
  throw Error(ErrorCode::bad_data, describe_stray(info, position, shot, inputs));
}

const Shot::Trace* ShotScanner::trace_at(Index position, bool goes_on) {
  if (listed_.empty() || position < listed_.front().run.first ||
      position > listed_.back().run.first) {
    const bool is_pipe = inputs_.description().is_pipe;
    const TraceRun run = inputs_.find(position, goes_on && !is_pipe ? kTracesListedAtOnce : 1);
    if (run.traces == 0) return nullptr;
    infos_.resize(run.traces);
    inputs_.list(position, infos_);
    listed_.clear();
    for (const TraceInfo& info : infos_) {
      listed_.push_back({{position + std::ssize(listed_), 1, run.samples, run.header_size}, info});
    }
  }
  return &listed_[position - listed_.front().run.first];
}

void ShotScanner::add(Shot& shot, const Shot::Trace& trace) {
  const bool leads = shot.lead.info.role() != Role::seismic && trace.info.role() == Role::seismic;
  if (shot.traces == 0 || leads) shot.lead = trace;
  if (trace.info.is_auxiliary() && std::ssize(shot.auxiliary) < kMostAuxiliary) {
    shot.auxiliary.push_back(trace);
  }
  run_.add(trace.info);
  sensors_.add(trace.info);
  ++shot.traces;
  ++position_;
}

std::shared_ptr<Shot> ShotScanner::next() {
  const Shot::Trace* trace = trace_at(position_, false);
  if (trace == nullptr) return nullptr;
  const auto shot = std::make_shared<Shot>();
  shot->first = position_;
  shot->start = std::exchange(unfinished_, nullptr);
  shot->number = shot->start ? shot->start->number : trace->info.record;
  shot->name = shot->start
                   ? shot->start->name
                   : fmt::format("shot {} (from {})", shot->number, inputs_.trace_name(position_));
  if (!shot->start) {
    last_run_ = std::exchange(run_, {});
    sensors_.clear();
  }
  add(*shot, *trace);
  skip_like_last_shot(*shot);

  bool next_shares_number = false;
  while ((trace = trace_at(position_, shot->traces != last_run_.traces)) != nullptr) {
    const Shot::Trace next = *trace;
    if (ends_before(*shot, next.info)) {
      next_shares_number = next.info.record == shot->number;
      break;
    }
    if (inputs_.description().is_pipe && shot->traces * next.run.samples > kMostHeldSamples &&
        rules_.may_be_cut && (shot->start || rules_.may_be_cut(*shot))) {
      unfinished_ = shot->start ? shot->start : shot;
      return shot;
    }
    add(*shot, next);
  }
  if (rules_.traces && run_.traces != *rules_.traces) {
    doubt(*shot, fmt::format("the input ends after {} of the {} traces of {}; check `shot-traces`",
                             run_.traces, *rules_.traces, shot->name));
  }
  check_sensors(*shot, next_shares_number);
  last_shot_ = shot;
  return shot;
}

// However its ends were found, a record has each sensor once. A few twice do no harm to one that
// its own number bounds, unless the last has a stale header and is the next record's first.
void ShotScanner::check_sensors(Shot& shot, bool next_shares_number) {
  if (inputs_.description().states_records) return;
  const bool last_repeats = !run_.rises && sensors_.last_repeats();
  const Index repeats = run_.rises ? 0 : sensors_.repeats();
  const bool is_bounded =
      shot.number != 0 && !next_shares_number && !(last_shot_ && last_shot_->number == shot.number);
  // With a count of traces, lines may be numbered on their own if they are so in every shot.
  const bool is_as_usual = rules_.traces && repeats == usual_repeats_.value_or(repeats);
  usual_repeats_ = usual_repeats_.value_or(repeats);
  if (repeats == 0 || is_as_usual ||
      (is_bounded && !last_repeats && 3 * repeats < sensors_.count()))
    return;
  doubt(shot,
        fmt::format(
            "{} has {} of its channels twice, so it may hold traces of another record; "
            "remove repeated traces, give each record its own number, or pass `shot-traces N`",
            shot.name, repeats));
}

// Reading every header would take one thread longer than the rest of the job takes sixteen. So if a
// shot's ends and auxiliary traces are like the last one's, whoever loads the others checks them.
void ShotScanner::skip_like_last_shot(Shot& shot) {
  const Shot* model = last_shot_.get();
  if (model == nullptr || model->traces < kFewestSkipped || model->doubt ||
      inputs_.description().is_pipe || (shot.number == 0 && !rules_.traces) ||
      (shot.number == model->number && !rules_.traces)) {
    return;
  }
  const Index channel_step = Index{run_.first.channel} - last_run_.first.channel;
  const auto find_like = [&](Index position, const TraceInfo& like) -> std::optional<Shot::Trace> {
    const Shot::Trace* own = trace_at(position + shot.first - model->first, false);
    if (own == nullptr || own->info.record != shot.number || own->info.code != like.code ||
        (own->info.channel != like.channel && own->info.channel - channel_step != like.channel)) {
      return std::nullopt;
    }
    return *own;
  };
  if (!find_like(model->first, last_run_.first)) return;
  std::vector<Shot::Trace> auxiliary;
  for (const Shot::Trace& trace : model->auxiliary) {
    const std::optional<Shot::Trace> own = find_like(trace.run.first, trace.info);
    if (!own) return;
    auxiliary.push_back(*own);
  }
  if (has_more_beside(auxiliary, {shot.first, shot.first + model->traces})) return;
  const std::optional<Shot::Trace> lead = find_like(model->lead.run.first, model->lead.info);
  const std::optional<Shot::Trace> last = find_like(model->end() - 1, last_run_.last);
  if (!lead || !last) return;
  // Only all its sensors tell whether more traces with its number are another record.
  const Shot::Trace* after = trace_at(shot.first + model->traces, false);
  if (!rules_.traces && after != nullptr && after->info.record == shot.number) return;
  sensors_.add(last->info);
  shot.lead = *lead;
  shot.auxiliary = std::move(auxiliary);
  shot.traces = model->traces;
  position_ = shot.end();
  run_ = {run_.first, last->info, model->traces, last_run_.rises};
}

// An auxiliary channel that was dead in the last shot may be live again in this one.
bool ShotScanner::has_more_beside(const std::vector<Shot::Trace>& auxiliary,
                                  detail::IndexRange shot) {
  const auto is_unseen = [&](Index at) {
    return at >= shot.begin && at < shot.end &&
           !std::ranges::binary_search(
               auxiliary, at, {}, [](const Shot::Trace& trace) { return trace.run.first; });
  };
  for (const Shot::Trace& known : auxiliary) {
    for (const Index step : {-1, 1}) {
      for (Index at = known.run.first + step; is_unseen(at); at += step) {
        const Shot::Trace* trace = trace_at(at, false);
        if (trace == nullptr || trace->info.is_auxiliary()) return true;
        if (!trace->info.is_dead()) break;
      }
    }
  }
  return false;
}

bool ShotScanner::ends_before(Shot& shot, const TraceInfo& next) {
  if (rules_.traces) return run_.traces == *rules_.traces;
  if (inputs_.description().states_records) return next.starts_record;
  if (next.record != shot.number) {
    if (!is_stray(shot)) return true;
    doubt(shot, describe_stray(next, position_, shot, inputs_));
    return false;
  }
  const bool shares_number = last_shot_ && last_shot_->number == shot.number;
  if (has_moved_on(shot.lead.info, next) &&
      (shot.number == 0 || shares_number || next.channel <= run_.last.channel)) {
    return true;
  }
  // A record that lost its leading traces must not take the next one's.
  const auto is_like = [](const TraceInfo& one, const TraceInfo& other) {
    return one.code == other.code && one.channel == other.channel;
  };
  const bool ends_like_last = shares_number && !is_like(run_.first, last_run_.first) &&
                              last_run_.last.is_auxiliary() && is_like(run_.last, last_run_.last);
  const bool lacks_auxiliary = shares_number && last_run_.first.is_auxiliary() &&
                               !last_run_.last.is_auxiliary() && !run_.last.is_auxiliary() &&
                               !run_.last.is_dead();
  if ((ends_like_last || lacks_auxiliary) && is_like(next, last_run_.first)) return true;
  // Another line of the shot has other receivers, but a spread that has rolled shares most.
  if (next.channel == run_.first.channel &&
      (run_.last.channel != next.channel || run_.last.is_auxiliary()) &&
      is_other_sensor_of_shot(run_.first, next) && sensors_.has_receiver(next)) {
    return true;
  }
  if (inputs_.starts_file(position_)) return !run_.goes_on_in_next_file(next);
  return run_.starts_again(next) && is_repeat(shot);
}

// One trace of another number, after which the shot goes on.
bool ShotScanner::is_stray(const Shot& shot) {
  const Shot::Trace* after = trace_at(position_ + 1, false);
  return after != nullptr && after->info.record == shot.number &&
         (run_.traces > 1 || after->info.channel > run_.last.channel);
}

// The channels start again under one shot number. That is another record, unless the two runs are
// as unlike as auxiliary and data channels are.
bool ShotScanner::is_repeat(Shot& shot) {
  const Index traces = run_.traces;
  if (shot.number == 0 || run_.first.is_auxiliary() || traces == repeated_traces_) return true;
  ChannelRun next;
  while (next.traces <= 2 * traces) {
    const Shot::Trace* trace = trace_at(position_ + next.traces);
    if (trace == nullptr || trace->info.record != shot.number ||
        (next.traces == traces && trace->info.channel == next.first.channel) ||
        (next.traces > 0 && next.starts_again(trace->info))) {
      break;
    }
    next.add(trace->info);
  }
  if (next.traces > 2 * traces || traces > 2 * next.traces) return false;
  const bool starts_alike = next.first.channel == run_.first.channel;
  if (!starts_alike && is_other_sensor_of_shot(run_.last, next.last)) return false;
  if (!starts_alike || next.traces != traces) {
    doubt(shot, fmt::format("the channel numbers of {} start again after {} traces and then run "
                            "for {}, which could be one record or two; give each record its own "
                            "shot number, or pass `shot-traces N`",
                            shot.name, traces, next.traces));
    return false;
  }
  repeated_traces_ = traces;
  return true;
}

}  // namespace lagwise::survey
