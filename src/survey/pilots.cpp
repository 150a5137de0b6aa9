#include "survey/pilots.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "survey/continuous/continuous.hpp"
#include "survey/forces.hpp"
#include "survey/interpolation.hpp"
#include "survey/pilot_shape.hpp"
#include "survey/sweep.hpp"

namespace lagwise::survey {
namespace {

using formats::Role;
using formats::SweepFields;
using formats::TraceRun;

constexpr Index kUsualShots = 8;
constexpr Index kMostShotsTried = 64;
constexpr Index kNeighbours = 4;
// A pipe is read no further than this to learn what is usual, unless a vote is needed.
constexpr Index kMostHeldSamples = 6 << 20;

Sweep typed_sweep(const options::Settings& settings) {
  const std::vector<double> numbers = settings.numbers(kSweepLinear);
  Sweep sweep{numbers[0], numbers[1], numbers[2]};
  set_shape(settings, sweep);
  return sweep;
}

std::optional<double> cut_seconds(const options::Settings& settings) {
  if (settings.has(kSweepWindow)) return settings.numbers(kSweepWindow)[1];
  return settings.real(kSweepLength);
}

void resample(Pilot& pilot, double interval_us) {
  constexpr double kLargestRatio = 64;
  if (!pilot.interval_us || formats::is_same_interval(*pilot.interval_us, interval_us)) return;
  const double step = interval_us / *pilot.interval_us;
  if (step > kLargestRatio || step < 1 / kLargestRatio) {
    fail(ErrorCode::bad_data,
         "{} has a sample interval of {:g} us, over {:g} times from the traces' {:g} us; correct a "
         "wrong header with `interval` or `sweep-interval`",
         pilot.name, *pilot.interval_us, kLargestRatio, interval_us);
  }
  pilot.samples = interpolate(pilot.samples, step);
  pilot.interval_us = interval_us;
}

}  // namespace

Pilots::Pilots(const options::Settings& settings, formats::Warn warn)
    : settings_(settings), warn_(std::move(warn)) {}

Pilots::~Pilots() = default;

bool Pilots::are_per_shot() const {
  return file_ ? !file_->serves_all() : !settings_.has(kSweepLinear);
}

void Pilots::open_file(std::optional<double> interval_us) {
  if (file_ || !settings_.has(kSweep)) return;
  file_.emplace(formats::ReadOptions{settings_.text(kSweep), settings_.section("sweep-"), "sweep-"},
                settings_.integer(kSweepTrace), interval_us, warn_);
}

// Throws before it synthesises a sweep that a record of `samples` could not hold.
Pilot Pilots::make_only(double interval_us, std::optional<Index> samples) const {
  if (file_) return file_->read(0, "the pilot " + file_->description().name);
  const Sweep sweep = typed_sweep(settings_);
  const Index taps = samples_in(sweep.seconds, interval_us, "a sweep length");
  if (samples && !cut_seconds(settings_) && taps >= *samples * (listens_after_pilot_ ? 1 : 100)) {
    refuse_long_pilot(fmt::format("the sweep of {:g} s", sweep.seconds), taps, *samples);
  }
  return {.name = "the typed sweep",
          .origin = Pilot::Origin::typed,
          .samples = synthesise(sweep, interval_us),
          .interval_us = interval_us,
          .sweep = header_fields(sweep)};
}

Index Pilots::record_samples(double interval_us) {
  open_file(interval_us);
  const Lags lags = wanted_lags(settings_, [&] { return interval_us; });
  if (lags.window != Lags::Window::given || (!file_ && !settings_.has(kSweepLinear))) {
    fail(ErrorCode::invalid_argument,
         "continuous records need `listen SECONDS`, and a pilot from `sweep` or `sweep-linear`");
  }
  Index taps = 0;
  for (Index i = 0; i < (file_ ? file_->count() : 1); ++i) {
    Pilot pilot = file_ ? file_->read(i, "the pilot") : make_only(interval_us, std::nullopt);
    if (settings_.has(kResamplePilot)) resample(pilot, interval_us);
    taps = std::max(taps, std::ssize(pilot.samples));
  }
  return std::max<Index>(taps - std::min<Index>(*settings_.integer(kSweepDelay), 0) + lags.last, 1);
}

void Pilots::open(Inputs& inputs, Interval& interval) {
  inputs_ = &inputs;
  interval_ = &interval;
  listens_after_pilot_ = !settings_.has(kLags) && !settings_.has(kListen) &&
                         !settings_.has(kCircular) && !inputs.description().is_empty;
  open_file(interval.known_us());
  if (!file_) return;
  const formats::Description& file = file_->description();
  if (file.other_interval_us && !file.interval_is_given) return;  // each pilot's own is checked
  if (file.interval_us && !interval.settle(*file.interval_us) && !settings_.has(kResamplePilot)) {
    check_interval({.name = "the pilot " + file.name, .interval_us = file.interval_us});
  }
}

void Pilots::match_interval(Pilot& signal) const {
  if (settings_.has(kResamplePilot)) resample(signal, interval_->require_us(kResamplePilot.name));
  check_interval(signal);
}

void Pilots::check_interval(const Pilot& pilot) const {
  const std::optional<double> traces_us =
      interval_->known_us() ? interval_->known_us() : inputs_->description().other_interval_us;
  if (!pilot.interval_us || !traces_us ||
      formats::is_same_interval(*pilot.interval_us, *traces_us)) {
    return;
  }
  fail(
      ErrorCode::bad_data,
      "the traces have a sample interval of {:g} us, but {} has {:g} us; pass `resample-pilot`, or "
      "correct a wrong header with `interval` or `sweep-interval`",
      *traces_us, pilot.name, *pilot.interval_us);
}

bool Pilots::can_assign(const Shot& unfinished) const {
  if (file_ || !are_per_shot()) return true;
  const Index channel =
      settings_.integer(kSweepChannel).value_or(inputs_->sweep_channel(unfinished.first));
  if (channel > 0) return channel <= unfinished.traces;
  return std::ranges::any_of(unfinished.auxiliary,
                             [](const Shot::Trace& trace) { return trace.info.is_reference(); });
}

void Pilots::find_own_pilot(Shot& shot) const {
  const Index channel =
      settings_.integer(kSweepChannel).value_or(inputs_->sweep_channel(shot.first));
  if (channel > shot.traces) {
    fail(ErrorCode::bad_data,
         "{} has no pilot: {} is {}, but it has only {} traces; `sweep-channel N` is the Nth trace "
         "of each shot",
         shot.name, settings_.has(kSweepChannel) ? "`sweep-channel`" : "the header's sweep channel",
         channel, shot.traces);
  }
  if (channel > 0) shot.own_pilot = shot.first + channel - 1;
  for (const Role role : {Role::sweep, Role::reference}) {
    for (const Shot::Trace& trace : shot.auxiliary) {
      if (!shot.own_pilot && trace.info.role() == role) shot.own_pilot = trace.run.first;
    }
  }
  if (shot.own_pilot) return;
  if (shot.first > 0) {
    fail(ErrorCode::bad_data,
         "{} has no pilot: none of its traces is of code 6 (sweep) or 21 (reference); name one "
         "with `sweep FILE`",
         shot.name);
  }
  fail(ErrorCode::invalid_argument,
       "expected a pilot, but the headers name no sweep channel and {} has no trace of code 6 "
       "(sweep) or 21 (reference); pass `sweep FILE`, `sweep-channel N` or `sweep-linear "
       "F1:F2:SECONDS`",
       shot.name);
}

void Pilots::assign(Shot& shot) {
  if (!are_per_shot() || shot.start) return;
  if (shot.lead.info.pilot == 0 && settings_.text(kGather) == "receiver") {
    fail(ErrorCode::invalid_argument,
         "with several pilots, `gather receiver` needs a sweep column in the table of shots");
  }
  try {
    if (file_) {
      shot.pilot_in_file = file_->take(shot);
    } else {
      find_own_pilot(shot);
    }
  } catch (const Error&) {
    shot.pilot_fault = std::current_exception();
  }
}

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
    if (own_pilot.channel - (*shot.own_pilot - shot.first) > shot.traces) own_pilot.channel = 0;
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

std::shared_ptr<const Pilot> Pilots::shape(Pilot pilot, const SweepFields& stated,
                                           Index samples) const {
  if (const std::optional<double> seconds = cut_seconds(settings_)) {
    const options::Option& option = settings_.has(kSweepWindow) ? kSweepWindow : kSweepLength;
    const double interval_us = interval_->require_us(option.name);
    cut_to_length(pilot, *seconds, interval_us, option.name);
    if (&option == &kSweepWindow) mute_before(pilot, *settings_.real(option), interval_us);
    if (listens_after_pilot_ && leaves_no_time(std::ssize(pilot.samples), samples)) {
      refuse_long_pilot(fmt::format("{}, cut to {:g} s,", pilot.name, *seconds),
                        std::ssize(pilot.samples), samples);
    }
  } else if (listens_after_pilot_) {
    cut_to_sweep(pilot, stated, samples, interval_->known_us());
  }
  apply_delay(pilot, *settings_.integer(kSweepDelay));
  if (settings_.has(kFlipPolarity)) {
    for (double& sample : pilot.samples) sample = -sample;
  }
  round_and_check(pilot.samples, pilot.name, inputs_->description().float64);
  return std::make_shared<const Pilot>(std::move(pilot));
}

void Pilots::make_check(const std::vector<PilotEvidence>& first_shots) {
  check_ = std::make_unique<PilotCheck>(
      interval_->known_us(),
      PilotChanges{
          cut_seconds(settings_), *settings_.integer(kSweepDelay), settings_.has(kFlipPolarity),
          settings_.has(kCircular),
          settings_.integer(kSweepChannel).value_or(inputs_->description().sweep_channel) > 0,
          settings_.has(options::Option{.name = "separate"})},
      first_shots);
}

void Pilots::start(ShotQueue& shots) {
  are_per_shot() ? start_with_shots(shots) : start_with_one();
}

void Pilots::start_with_one() {
  const formats::Description& input = inputs_->description();
  Pilot only = make_only(file_ ? 0 : interval_->require_us(kSweepLinear.name),
                         input.is_empty ? std::nullopt : std::optional(input.samples));
  match_interval(only);
  only_ = std::make_shared<Pilot>(std::move(only));
  check_live(only_->samples, only_->name);
  first_ = shape(*only_, input.sweep, input.samples);
  PilotEvidence evidence{.shot_name = input.name, .pilot = only_, .samples = input.samples};
  std::vector<PilotEvidence> first_shots = sample_references(evidence);
  for (PilotEvidence& shot : first_shots) {
    if (!shot.references.empty()) shot.forces.clear();
    checks_whole_shots_ |= shot.references.size() != 1;
  }
  first_shots.push_back(evidence);
  make_check(first_shots);
  if (!settings_.has(kTrustPilot)) check_->check(evidence);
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

void Pilots::start_with_shots(ShotQueue& shots) {
  const bool skips = settings_.has(kSkipBadShots);
  std::vector<std::shared_ptr<Shot>> tried;
  std::vector<PilotEvidence> usual;
  Index held_samples = 0;
  for (Index i = 0; std::ssize(usual) < kUsualShots && std::ssize(tried) < kMostShotsTried; ++i) {
    const bool holds_enough = inputs_->description().is_pipe && held_samples > kMostHeldSamples;
    if (holds_enough && std::ssize(usual) >= (skips ? 3 : 1)) break;
    const std::shared_ptr<Shot> shot = shots.peek(i);
    if (!shot) break;
    if (shot->is_omitted || shot->start) continue;
    tried.push_back(shot);
    held_samples += shot->traces * shot->lead.run.samples;
    try {
      if (shot->doubt) std::rethrow_exception(shot->doubt);
      shot->evidence = usual.emplace_back(gather_evidence(*shot, true));
    } catch (const Error&) {
      if (!skips && usual.empty()) throw;  // otherwise it is thrown in the shot's turn
    }
  }
  if (tried.empty()) {
    fail(ErrorCode::bad_data, "{} has no traces{}, and so no shot to take a pilot for",
         inputs_->description().name, shots.has_ranges() ? " in the chosen records" : "");
  }
  make_check(usual);
  std::exception_ptr first_fault;
  for (const std::shared_ptr<Shot>& shot : tried) {
    try {
      if (shot->doubt) std::rethrow_exception(shot->doubt);
      admit(*shot);
      first_ = shot->pilot;
      return;
    } catch (const Error&) {
      if (!skips) throw;
      if (!first_fault) first_fault = std::current_exception();
    }
  }
  std::rethrow_exception(first_fault);
}

void Pilots::admit(Shot& shot) const {
  if (shot.pilot) return;
  if (!shot.evidence.pilot) shot.evidence = gather_evidence(shot, false);
  const PilotEvidence& evidence = shot.evidence;
  std::shared_ptr<const Pilot> pilot = shot.start ? shot.start->pilot : first_;
  if (are_per_shot() && !shot.start)
    pilot = shape(*evidence.pilot, evidence.stated, evidence.samples);
  if (!settings_.has(kTrustPilot)) check_->check(evidence);

  // A taper's last samples may round to zero in one pilot and not in another.
  const Index taps = std::ssize(pilot->samples);
  const Index usual = first_ ? std::ssize(first_->samples) : taps;
  if (listens_after_pilot_ && std::abs(taps - usual) > std::max<Index>(usual / 100, 2)) {
    fail(ErrorCode::bad_data,
         "{} has a sweep of {} samples, but the first shot's has {}, which leaves another time to "
         "listen; choose the lags with `listen` or `lags`",
         pilot->name, taps, usual);
  }
  shot.pilot = std::move(pilot);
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

void Pilots::finish() const {
  if (file_) file_->check_all_taken();
}

std::string Pilots::describe(bool names_files) const {
  if (file_) {
    const std::string file = names_files ? file_->description().name : "a file";
    if (are_per_shot()) return "Each shot's own, from " + file;
    if (!names_files) return "From a file";
    return file_->description().likely_traces.value_or(1) > 1 ? file_->trace_name(0) : file;
  }
  if (settings_.has(kSweepLinear)) {
    const Sweep sweep = typed_sweep(settings_);
    return fmt::format(
        "Linear, {:g} to {:g} Hz in {:g} s, tapers {:g} and {:g} s, phase {:g} degrees",
        sweep.from_hz, sweep.to_hz, sweep.seconds, sweep.start_taper_seconds,
        sweep.end_taper_seconds, sweep.phase_degrees);
  }
  const Index channel =
      settings_.integer(kSweepChannel).value_or(inputs_->description().sweep_channel);
  if (channel > 0) return fmt::format("Trace {} of each shot", channel);
  return fmt::format("Each shot's trace of code {}", first_->code);
}

}  // namespace lagwise::survey
