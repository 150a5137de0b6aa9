// The members of Pilots that gather what the input tells of its sweep, and check a pilot by it.
#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "survey/forces.hpp"
#include "survey/pilot_shape.hpp"
#include "survey/pilots.hpp"

namespace lagwise::survey {
namespace {

using formats::Role;
using formats::SweepFields;
using formats::TraceRun;

constexpr Index kNeighbours = 4;

}  // namespace

Pilot Pilots::read_trace(const TraceRun& run, std::string name) const {
  return read_pilot(*inputs_, run, std::move(name), Pilot::Origin::recorded);
}

// With `ground-force`, a pilot only shapes the wavelet, and may well differ from the force.
bool Pilots::is_force_to_compare(const formats::TraceInfo& info) const {
  return info.role() == Role::ground_force && !settings_.has(kGroundForce) &&
         !settings_.has(kTrustPilot);
}

PilotEvidence Pilots::gather_evidence(const Shot& shot, bool with_neighbours) const {
  if (shot.pilot_fault) std::rethrow_exception(shot.pilot_fault);
  const SweepFields& own = shot.lead.info.sweep;
  PilotEvidence evidence{.shot_name = shot.name,
                         .pilot = shot.start ? shot.start->evidence.pilot : only_,
                         .stated = own != SweepFields() ? own : inputs_->description().sweep,
                         .samples = shot.lead.run.samples};
  const auto name = [&](const std::string& trace) {
    return fmt::format("the pilot of shot {} ({})", shot.number, trace);
  };
  if (shot.pilot_in_file) {
    Pilot pilot = file_->read(*shot.pilot_in_file, name(file_->trace_name(*shot.pilot_in_file)));
    match_interval(pilot);
    evidence.pilot = std::make_shared<Pilot>(std::move(pilot));
  } else if (shot.own_pilot) {
    Pilot own_pilot =
        read_trace(inputs_->find(*shot.own_pilot, 1), name(inputs_->trace_name(*shot.own_pilot)));
    // Channels that are numbered straight through the file say nothing of a place in the shot.
    if (own_pilot.channel - (*shot.own_pilot - shot.first) > shot.traces)
      own_pilot.channel = Pilot::kNoChannel;
    evidence.pilot = std::make_shared<Pilot>(std::move(own_pilot));
  }
  if (evidence.pilot != only_) {
    check_interval(*evidence.pilot);
    check_live(evidence.pilot->samples, evidence.pilot->name);
  }
  for (const Shot::Trace& trace : shot.auxiliary) {
    if (!trace.info.is_reference() || trace.run.first == shot.own_pilot) continue;
    evidence.references.push_back(read_trace(trace.run, inputs_->trace_name(trace.run.first)));
  }
  for (const Shot::Trace& trace : shot.auxiliary) {
    if (evidence.references.empty() && !shot.own_pilot && is_force_to_compare(trace.info))
      evidence.forces.push_back(read_trace(trace.run, inputs_->trace_name(trace.run.first)));
  }
  if (with_neighbours && shot.own_pilot && evidence.pilot->role() == Role::seismic) {
    const Index end = std::min(shot.end(), *shot.own_pilot + kNeighbours + 1);
    for (Index at = std::max(shot.first, *shot.own_pilot - kNeighbours); at < end; ++at) {
      if (at == shot.own_pilot) continue;
      evidence.neighbours.push_back(read_trace(inputs_->find(at, 1), inputs_->trace_name(at)));
    }
  }
  return evidence;
}

// Auxiliary traces come first in a record or last, so a file's two ends show some. A pipe is read
// to the end of its first record.
std::vector<PilotEvidence> Pilots::sample_references(const PilotEvidence& plain) const {
  constexpr Index kTracesLookedAt = 64;
  const formats::Description& input = inputs_->description();
  if (!input.has_headers || input.is_empty) return {};
  std::vector<PilotEvidence> shots;
  std::optional<std::int32_t> record, last_record;
  const auto see = [&](const Shot::Trace& trace) {
    last_record = trace.info.record;
    if (!trace.info.is_reference() && !is_force_to_compare(trace.info)) return;
    if (record != trace.info.record) {
      if (std::ssize(shots) == kUsualShots) return;
      shots.push_back(plain);
    }
    record = trace.info.record;
    auto& signals = trace.info.is_reference() ? shots.back().references : shots.back().forces;
    if (std::ssize(signals) < kUsualShots) signals.push_back(read_trace(trace.run, ""));
  };
  const Index most = std::max<Index>(kMostHeldSamples / (input.samples + 1), 1);
  Index end = inputs_->find(0, std::min(most, kTracesLookedAt)).traces;
  for_each_trace(*inputs_, {0, end}, see);
  if (input.is_pipe) {
    const std::optional<std::int32_t> first_record = last_record;
    for (; shots.empty() && first_record != 0 && last_record == first_record && end < most; ++end) {
      if (inputs_->find(end, 1).traces == 0) break;
      for_each_trace(*inputs_, {end, end + 1}, see);
    }
    if (!shots.empty())
      for_each_trace(*inputs_, {end, end + inputs_->find(end, kUsualShots).traces}, see);
  } else if (shots.empty() && input.traces) {
    for_each_trace(*inputs_, {std::max(end, *input.traces - kTracesLookedAt), *input.traces}, see);
  }
  return shots;
}

std::optional<Likeness> Pilots::measure(const Shot& shot) const {
  return shot.evidence.pilot ? check_->measure(shot.evidence) : std::nullopt;
}

bool Pilots::is_refused(const Shot& shot) const {
  if (!shot.evidence.pilot || (shot.pilot && !settings_.has(kTrustPilot))) return false;
  try {
    check_->check(shot.evidence);
    return false;
  } catch (const Error&) {
    return true;
  }
}

void Pilots::check(const formats::TraceInfo& info, const TraceRun& run, const Shot* shot) const {
  if (info.pilot > 0 && !are_per_shot() &&
      info.pilot != settings_.integer(kSweepTrace).value_or(1)) {
    fail(ErrorCode::bad_data,
         "shot {} used sweep {} by its table, but the job has one other pilot ({}); give `sweep` a "
         "file with them all, or delete the table's column",
         info.record, info.pilot, describe(true));
  }
  const SweepFields& stated =
      info.sweep != SweepFields() ? info.sweep : inputs_->description().sweep;
  const bool states_other = stated != SweepFields() && info.role() == Role::seismic &&
                            (shot == nullptr || stated != shot->evidence.stated);
  const bool is_unseen_reference =
      info.is_reference() &&
      (shot == nullptr || (run.first != shot->own_pilot &&
                           std::ranges::none_of(shot->auxiliary, [&](const Shot::Trace& trace) {
                             return trace.run.first == run.first;
                           })));
  if ((!states_other && !is_unseen_reference) || settings_.has(kTrustPilot)) return;

  // Nearly every trace states what the one before it did.
  const std::shared_ptr<const Pilot>& pilot = shot != nullptr ? shot->evidence.pilot : only_;
  thread_local std::pair<std::weak_ptr<const Pilot>, SweepFields> passed;
  if (!is_unseen_reference && passed.second == stated && passed.first.lock() == pilot) return;
  const std::string name = inputs_->trace_name(run.first);
  PilotEvidence evidence{.shot_name = fmt::format("shot {} (at {})", info.record, name),
                         .pilot = pilot,
                         .stated = states_other ? stated : SweepFields(),
                         .samples = run.samples};
  if (is_unseen_reference) evidence.references.push_back(read_trace(run, name));
  check_->check(evidence);
  if (states_other) passed = {pilot, stated};
}

}  // namespace lagwise::survey
