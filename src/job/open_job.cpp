#include "job/open_job.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "qc/page.hpp"
#include "steps/stack.hpp"
#include "survey/continuous/continuous.hpp"
#include "survey/continuous/recordings.hpp"
#include "survey/forces.hpp"
#include "survey/pilot_options.hpp"

namespace lagwise::job {
namespace {

using survey::Shot;

// The first option that must see a whole shot before any of it is written, or null.
const options::Option* needing_whole_shots(const options::Settings& settings) {
  for (const options::Option* option :
       {&steps::kStack, &survey::kGroundForce, &survey::kSkipBadShots, &kShotLog}) {
    if (settings.has(*option)) return option;
  }
  return nullptr;
}

survey::ShotQueue::Hooks hooks_for(survey::Pilots* pilots, const options::Settings& settings) {
  survey::ShotQueue::Hooks hooks;
  if (pilots == nullptr) return hooks;
  hooks.on_scan = [pilots](Shot& shot) { pilots->assign(shot); };
  if (needing_whole_shots(settings) == nullptr) {
    hooks.may_be_cut = [pilots](const Shot& shot) { return pilots->can_assign(shot); };
  }
  return hooks;
}

}  // namespace

detail::IndexRange Share::of(Index traces) const {
  const Index each = detail::divide_up(traces, count);
  return {index * each, is_last() ? std::numeric_limits<Index>::max() : (index + 1) * each};
}

OpenJob::OpenJob(const Request& request, const Share& share, formats::Warn warn,
                 survey::Observer* observer)
    : request_(request),
      warn_(std::move(warn)),
      observer_(observer),
      drops_auxiliary_(request.settings.has(kDropAux)),
      pilots_(request.command == "correlate"
                  ? std::make_unique<survey::Pilots>(request.settings, warn_)
                  : nullptr),
      inputs_(open_inputs(share)),
      own_(share.of(inputs_->description().likely_traces.value_or(0))),
      interval_(*inputs_),
      shots_(*inputs_, request.settings, hooks_for(pilots_.get(), request.settings)) {
  if (pilots_) {
    pilots_->open(*inputs_, interval_);
    pilots_->start(shots_);
  }
  make_steps();
  find_groups();
  if (const std::string doubt = interval_.doubt(); !doubt.empty()) {
    warn_(
        fmt::format("{}: {}. This job does not use it, and leaves both; pass `interval` to choose",
                    inputs_->description().name, doubt));
  }
}

std::unique_ptr<survey::Inputs> OpenJob::open_inputs(const Share& share) {
  const options::Settings& settings = request_.settings;
  auto sources = survey::open_recordings(request_.recordings);
  if (!settings.has(survey::kShots)) {
    auto inputs = sources.empty() ? std::make_unique<survey::Inputs>(request_.read_options(), warn_)
                                  : std::make_unique<survey::Inputs>(std::move(sources));
    if (inputs->description().is_continuous && settings.has(survey::kListen)) {
      fail(ErrorCode::invalid_argument,
           "{} is a continuous record, so `listen` needs `shots`, the table of shot times; to "
           "correlate its pieces as they are, pass `lags` instead",
           inputs->description().name);
    }
    if (share.uneven_files) inputs->assume_even_but(*share.uneven_files);
    return inputs;
  }
  if (!pilots_ && !settings.has(kCutLength))
    fail(ErrorCode::invalid_argument, "`shots` needs `length`");
  if (const options::Option* option = needing_whole_shots(settings);
      option != nullptr && settings.text(survey::kGather) == "receiver") {
    fail(ErrorCode::invalid_argument,
         "`{}` needs each shot's traces together; leave out `gather receiver`", option->name);
  }
  for (const formats::ReadOptions& file : request_.read_options()) {
    sources.push_back(formats::open_source(file, warn_));
  }
  const auto samples_for = [&](double interval_us) {
    return pilots_ ? pilots_->record_samples(interval_us)
                   : survey::samples_in(*settings.real(kCutLength), interval_us, "a record length");
  };
  return std::make_unique<survey::Inputs>(
      survey::cut_shots(std::move(sources), settings, samples_for, warn_));
}

void OpenJob::make_steps() {
  const formats::Description& input = inputs_->description();
  const bool may_lose_traces =
      drops_auxiliary_ || shots_.has_ranges() || request_.settings.has(survey::kSkipBadShots);
  steps::Setup& setup =
      setup_.emplace(steps::Setup{request_.settings,
                                  warn_,
                                  *inputs_,
                                  shots_,
                                  interval_,
                                  pilots_.get(),
                                  steps_,
                                  {.source = &input,
                                   .samples = input.samples,
                                   .one_length = input.one_length,
                                   .traces = may_lose_traces ? std::nullopt : input.traces,
                                   .interval_us = interval_.known_us(),
                                   .float64 = input.float64,
                                   .drops_auxiliary = drops_auxiliary_}});
  for (const steps::StepKind* kind : steps::all_steps()) {
    std::unique_ptr<steps::Step> step =
        kind->serves(request_.command) ? kind->make(setup) : nullptr;
    if (step) steps_.push_back(std::move(step));
  }
  setup.traces.changes_count =
      may_lose_traces || inputs_->files() > 1 || !setup.grouping.option.empty();
}

// The QC page wants shots if the first ones have a reference or a force to measure.
bool OpenJob::has_shots_to_show() {
  constexpr Index kTracesAtOnce = 256;
  constexpr Index kMostTraces = 1 << 16;
  const formats::Description& input = inputs_->description();
  if (!request_.settings.has(qc::kPage) || !input.has_headers || input.is_empty) return false;
  // A pipe has to hold what is looked at.
  if (input.is_pipe && pilots_) return true;
  const Index most = input.is_pipe ? survey::kMostHeldSamples / (input.samples + 1) : kMostTraces;
  std::set<std::int32_t> records;
  bool found = false;
  for (Index at = 0; at < most && records.size() < 3 && !found;) {
    const formats::TraceRun run = inputs_->find(at, std::min(kTracesAtOnce, most - at));
    if (run.traces == 0) break;
    survey::for_each_trace(*inputs_, {at, run.end()}, [&](const Shot::Trace& trace) {
      records.insert(trace.info.record);
      found |= trace.info.role() == formats::Role::ground_force ||
               (pilots_ && trace.info.is_reference());
    });
    at = run.end();
  }
  return found;
}

void OpenJob::find_groups() {
  const options::Settings& settings = request_.settings;
  const bool skips = settings.has(survey::kSkipBadShots);
  const bool shots_matter = setup_->needs_shots || !setup_->grouping.option.empty() || skips ||
                            shots_.has_ranges() || (pilots_ && pilots_->are_per_shot());
  if (!shots_matter && !settings.has(kShotLog) && !(pilots_ && pilots_->needs_shots()) &&
      !has_shots_to_show()) {
    return;
  }
  checks_numbers_ =
      shots_matter && !settings.has(survey::kShotTraces) && !inputs_->description().states_records;

  survey::GroupFinder::Rules rules{setup_->grouping, own_, drops_auxiliary_, skips, shots_matter};
  rules.admit_shot = [this](Shot& shot) { admit(shot); };
  rules.admit_group = [this](survey::Group& group) {
    for (const std::unique_ptr<steps::Step>& step : steps_) step->admit(group);
  };
  rules.keeps_log = settings.has(kShotLog);
  if (rules.keeps_log || observer_ != nullptr)
    rules.inspect = [this](Shot& shot) { inspect(shot); };
  groups_.emplace(shots_, *inputs_, std::move(rules));
}

void OpenJob::admit(Shot& shot) {
  if (pilots_) pilots_->admit(shot);
  for (const std::unique_ptr<steps::Step>& step : steps_) step->admit(shot);
  // Whoever loads a trace checks it, but then it is too late to leave its shot out.
  if (request_.settings.has(survey::kSkipBadShots)) {
    survey::for_each_trace(*inputs_, {shot.first, shot.end()},
                           [&](const Shot::Trace& trace) { check(trace, &shot); });
  }
}

void OpenJob::inspect(Shot& shot) const {
  survey::ShotCheck& check = shot.check;
  const std::optional<survey::Likeness> found = pilots_ ? pilots_->measure(shot) : std::nullopt;
  // One pilot for all shots is only like itself, unless the shot has recorded the sweep.
  if (pilots_ && ((pilots_->are_per_shot() && !shot.start) || !shot.evidence.references.empty())) {
    check.pilot = found;
    check.is_pilot_refused = observer_ != nullptr && pilots_->is_refused(shot);
  }
  const std::optional<double> interval_us = interval_.known_us();
  if (interval_us && !shot.is_omitted && !inputs_->description().correlated) {
    check.has_coded_phases = setup_->has_coded_phases;
    check.vibrators = survey::check_vibrators(shot, *inputs_, *interval_us, check.has_coded_phases,
                                              setup_->read_forces);
  }
  if (observer_ != nullptr && !shot.is_omitted) observer_->see_shot(shot);

  // Adding 0 turns a rounded -0 into 0.
  const auto text = [&](double survey::Likeness::* figure, double step) {
    return found ? fmt::format("{:.6g}", std::round((*found).*figure / step) * step + 0.0) : "";
  };
  shot.log.insert(shot.log.begin(),
                  {{"likeness", text(&survey::Likeness::likeness, 1e-3)},
                   {"lag_ms", text(&survey::Likeness::lag_ms, 1e-2)},
                   {"phase_degrees", text(&survey::Likeness::phase_degrees, 0.1)}});
  const Facts columns = survey::vibrator_columns(check.vibrators);
  shot.log.insert(shot.log.end(), columns.begin(), columns.end());
}

void OpenJob::check(const Shot::Trace& trace, const Shot* shot) const {
  // A recorder's channel sets may each have their own interval, which a plain copy keeps.
  const bool is_copy = steps_.empty() && inputs_->description().states_records;
  // A shot's own pilot has checks of its own, and a vibrator's signals are compared with it.
  const bool is_unused =
      drops(trace.info, trace.run.first, shot) &&
      ((shot != nullptr && shot->own_pilot == trace.run.first) ||
       (!trace.info.is_reference() && trace.info.role() < formats::Role::reaction_mass &&
        !request_.settings.has(survey::kGroundForce)));
  if (!is_copy && !is_unused) interval_.check(trace.info, trace.run.first);
  if (checks_numbers_) survey::check_belongs(trace.info, trace.run.first, *shot, *inputs_);
  for (const std::unique_ptr<steps::Step>& step : steps_) step->check(trace, shot);
}

bool OpenJob::drops(const formats::TraceInfo& info, Index position, const Shot* shot) const {
  return drops_auxiliary_ &&
         (info.is_auxiliary() || (shot != nullptr && shot->own_pilot == position));
}

bool OpenJob::loads_samples(const Device& device) const {
  return observer_ != nullptr || std::ranges::none_of(steps_, [&](const auto& step) {
           return step->reads_samples(device);
         });
}

Index OpenJob::samples_after(Index samples) const {
  for (const std::unique_ptr<steps::Step>& step : steps_) samples = step->samples_after(samples);
  return samples;
}

Device OpenJob::choose_device() const {
  using Kind = DeviceRequest::Kind;
  const DeviceRequest& wanted = request_.device;
  if (wanted.kind == Kind::cuda) return Device::cuda(wanted.ordinal, nullptr, wanted.threads);
  // A pipe of unknown length is slower than any CPU.
  const formats::Description& input = inputs_->description();
  Shape<2> traces{detail::divide_up(input.likely_traces.value_or(0),
                                    std::max<Index>(setup_->grouping.records, 1)),
                  input.samples};
  for (const std::unique_ptr<steps::Step>& step : steps_) {
    if (wanted.kind == Kind::cpu || traces.size() == 0) break;
    const std::optional<Device> fastest = step->fastest_device(traces, wanted.threads);
    if (fastest && !fastest->memory().is_host()) return *fastest;
    traces[1] = step->samples_after(traces[1]);
  }
  return Device::cpu(wanted.threads);
}

}  // namespace lagwise::job
