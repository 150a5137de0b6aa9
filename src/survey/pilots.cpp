#include "survey/pilots.hpp"

#include <algorithm>
#include <iterator>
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

constexpr Index kMostShotsTried = 64;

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
  // Correlated traces are short, but are refused for what they are.
  const bool is_raw = inputs.correlated_file().empty() || settings_.has(kRecorrelate);
  listens_after_pilot_ = is_raw && !settings_.has(kLags) && !settings_.has(kListen) &&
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
      PilotChanges{cut_seconds(settings_), *settings_.integer(kSweepDelay),
                   settings_.has(kFlipPolarity), settings_.has(kCircular),
                   settings_.integer(kSweepChannel).value_or(inputs_->description().sweep_channel),
                   settings_.has(kSeparate)},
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

void Pilots::start_with_shots(ShotQueue& shots) {
  const bool skips = settings_.has(kSkipBadShots);
  std::vector<std::shared_ptr<Shot>> tried;
  std::vector<PilotEvidence> usual, doubted;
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
      if (shot->doubt && skips) doubted.push_back(gather_evidence(*shot, true));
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
  // One or two shots must not be their own judges.
  if (usual.size() < 3) {
    std::copy_n(doubted.begin(), std::min(std::ssize(doubted), kUsualShots - std::ssize(usual)),
                std::back_inserter(usual));
  }
  make_check(usual);
  // Otherwise the references that show pilots to be out of order would stop the job.
  needs_references_ = skips && file_ && file_->goes_by_order() && !settings_.has(kTrustPilot) &&
                      std::ranges::any_of(usual, [&](const PilotEvidence& shot) {
                        return check_->has_reference(shot);
                      });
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
  if (needs_references_ && !check_->has_reference(evidence)) {
    fail(ErrorCode::bad_data,
         "{} has no live reference, unlike others, so nothing shows that the order of {} gives it "
         "its own pilot; give the pilots their shots' field record numbers",
         shot.name, file_->description().name);
  }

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
