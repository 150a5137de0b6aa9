#include "steps/correlate.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "formats/finite_samples.hpp"
#include "steps/filters.hpp"
#include "steps/record_sum.hpp"
#include "steps/slip_sweep.hpp"
#include "steps/spot_check.hpp"
#include "survey/forces.hpp"
#include "survey/pilots.hpp"

namespace lagwise::steps {
namespace {

using formats::SweepFields;
using options::Option;
using survey::kRecorrelate;
using survey::Pilot;

// The groups for each one whose folded steps are checked.
constexpr Index kFoldCheckPeriod = 64;

constexpr Option kScale{
    .name = "scale",
    .help = "Divide by the pilot's norm, by its energy, or by its norm and the trace's",
    .type = options::Type::word,
    .default_value = "none",
    .words = "none|norm|energy|coefficient"};

constexpr survey::CountKind kDead{"dead", "Dead, and written as zeros: {0}"};
constexpr survey::CountKind kOverflowed{
    "overflowed", "the results overflowed and are not finite in {0}; try `scale energy`", true};

[[noreturn]] void refuse_correlated(const std::string& what) {
  fail(ErrorCode::bad_data,
       "{} is already correlated, by its header; pass `recorrelate` to correlate it again", what);
}

// A typed sweep is known in full, so its zeros replace what a header said of another sweep.
SweepFields with_pilot(SweepFields stated, const Pilot& pilot) {
  if (pilot.origin == Pilot::Origin::typed) return pilot.sweep;
  for (const auto field :
       {&SweepFields::start_hz, &SweepFields::end_hz, &SweepFields::length_ms, &SweepFields::law,
        &SweepFields::start_taper_ms, &SweepFields::end_taper_ms, &SweepFields::taper_shape}) {
    if (pilot.sweep.*field != 0) stated.*field = pilot.sweep.*field;
  }
  return stated;
}

CorrelationSettings settle(const Setup& setup) {
  const options::Settings& given = setup.settings;
  return {
      {.lags = survey::wanted_lags(given, [&] { return setup.interval_us(survey::kListen.name); }),
       .circular = given.has(survey::kCircular),
       .scale = static_cast<Scale>(*given.word(kScale))},
      std::ssize(setup.pilots->first()->samples),
      setup.traces.float64};
}

// Lags in samples are taken at their word, but a time is easily given in the wrong unit.
void check_lags_overlap(const CorrelationSettings& settings, const Setup& setup) {
  const Lags& lags = settings.options.lags;
  const Index samples = setup.traces.samples;
  if (lags.window != Lags::Window::given || settings.options.circular) return;
  const Index overlapping =
      std::min(lags.last, samples - 1) - std::max(lags.first, 1 - settings.taps) + 1;
  if (2 * overlapping >= lags.count()) return;
  const std::string evidence = fmt::format(
      "{} of the {} lags will be zeros, since the pilot overlaps the traces only at lags {} to {}",
      lags.count() - std::max<Index>(overlapping, 0), lags.count(), 1 - settings.taps, samples - 1);
  if (setup.settings.has(survey::kLags)) return setup.warn(evidence);
  fail(ErrorCode::invalid_argument,
       "{}; give `listen` in seconds, or with its unit, such as 500ms. The traces are {:g} s long",
       evidence, samples * setup.interval_us(survey::kListen.name) / 1e6);
}

class Correlation final : public RunningStep<Correlation> {
 public:
  explicit Correlation(Setup& setup)
      : inputs_(setup.inputs),
        pilots_(*setup.pilots),
        filters_(setup.steps, settle(setup), pilots_.first()),
        stacks_(setup.traces.stacked != 1),
        drops_auxiliary_(setup.traces.drops_auxiliary),
        recorrelates_(setup.settings.has(kRecorrelate)),
        keeps_failed_(setup.settings.has(kKeepFailedTraces)) {
    if (!recorrelates_ && !inputs_.correlated_file().empty()) {
      refuse_correlated(inputs_.correlated_file());
    }
    if (setup.settings.has(survey::kGroundForce) &&
        settings().options.scale == Scale::coefficient) {
      fail(ErrorCode::invalid_argument,
           "`scale coefficient` is not defined for `ground-force`, which divides by the force; "
           "pass `scale energy`");
    }
    if (!inputs_.description().is_empty) check_lags_overlap(settings(), setup);
    const Index first_lag = settings().options.lags.first;
    first_lag_ms_ = first_lag * setup.traces.interval_us.value_or(0) / 1000;
    if (first_lag != 0) setup.moves_delay = survey::kLags.name;
    describe(setup);
    slip_sweep_ = SlipSweep::plan(setup, settings());
  }

  StepSummary summary() const override {
    return {"correlation", "correlated", facts_, "Pilot: " + facts_.front().second};
  }
  Index samples_after(Index samples) const override { return settings().lags_for(samples).count(); }

  CorrelationShape shape(Index samples) const {
    CorrelatorOptions options = settings().options;
    options.lags = settings().lags_for(samples);
    return {settings().taps, options};
  }
  std::optional<Device> fastest_device(Shape<2> traces, int threads) const override {
    const auto [taps, options] = shape(traces[1]);
    if (options.lags.count() < 1 || reads_samples(Device::cpu(threads))) return std::nullopt;
    return (settings().float64 ? Correlator<double>::fastest_device
                               : Correlator<float>::fastest_device)(traces, taps, options,
                                                                    Memory::host(), threads);
  }

  bool reads_samples(const Device& device) const override {
    return slip_sweep_ && device.memory().is_host() && !filters_.has_folds();
  }

  void admit(survey::Group& group) const override {
    const survey::Shot& first = *group.shots.front();
    for (const std::shared_ptr<survey::Shot>& shot : group.shots) {
      if (shot->pilot->delay_ms == first.pilot->delay_ms) continue;
      fail(ErrorCode::bad_data,
           "cannot stack {} with {}: their pilots have delays of {:g} and {:g} ms; stack only "
           "records that start at the same time",
           first.name, shot->name, first.pilot->delay_ms, shot->pilot->delay_ms);
    }
  }

  void check(const survey::Shot::Trace& trace, const survey::Shot* shot) const override {
    // Recorders put the pilot's autocorrelation on an auxiliary channel of raw records.
    if (trace.info.correlated == true && trace.info.role() == formats::Role::seismic &&
        !recorrelates_) {
      refuse_correlated(inputs_.trace_name(trace.run.first));
    }
    const bool is_auxiliary = trace.info.is_auxiliary();
    if (samples_after(trace.run.samples) < 1 && !(is_auxiliary && drops_auxiliary_)) {
      fail(ErrorCode::bad_data,
           "trace {} has {} samples, fewer than the pilot's {}; {}choose the lags with `listen` or "
           "`lags`",
           inputs_.label(trace.run.first), trace.run.samples, settings().taps,
           is_auxiliary ? "leave it out with `drop-aux`, or " : "");
    }
    pilots_.check(trace.info, trace.run, shot);
  }

  void prepare(survey::Group& group, const Device& device) const override {
    for (Index record = 0; record < std::ssize(group.shots); ++record) {
      const Filters::Shared filter = filters_.of(&group, record, 0);
      const Index samples = group.shots[record]->lead.run.samples;
      if (settings().float64) {
        filter->correlator_for<double>(device, samples);
      } else {
        filter->correlator_for<float>(device, samples);
      }
    }
  }

  template <class T>
  void process(const Work<T>& work) const {
    const std::vector<Part> parts = sort_by_filter(work.chunk);
    work.times.lap(stage::kPlanning);
    survey::Group* const group = work.chunk.group.get();
    if (work.chunk.is_first && (group == nullptr || group->index % kFoldCheckPeriod == 0)) {
      filters_.check(group, 0, work.chunk.output, work.findings);
      work.times.lap(stage::kChecking);
    }

    TraceBatch<T>& batch = work.batch;
    const bool is_summed = parts.size() > 1 || parts[0].filter->gain() != 1;
    const bool stays_on_device = work.may_stay_on_device && !is_summed;
    // A coefficient has lost the stack's weights, with the rest of its trace's level.
    const bool by_share = parts.size() > 1 && settings().options.scale == Scale::coefficient;
    std::optional<RecordSum<T>> sum;
    if (is_summed) sum.emplace();
    for (const Part& part : parts) {
      // Each of a group's outputs is made of the same records.
      work.pull_from(part.records, batch, work.chunk.output > 0);
      if (batch.traces() == 0) return;
      if (parts.size() > 1 && !stacks_)
        sum->take_input(batch, part.records[0] == work.chunk.output);
      if (reads_samples(work.device)) {
        slip_sweep_->correlate(*part.filter, work);
      } else {
        correlate(*part.filter, work, stays_on_device);
      }
      if (sum) sum->add(batch, part.filter->gain(), by_share);
    }
    if (sum) sum->put_into(batch);

    const Pilot& pilot = parts[0].filter->pilot();
    for (Index row = 0; row < batch.traces(); ++row) {
      formats::TraceInfo& info = batch.info(row);
      info.delay_ms += first_lag_ms_ - pilot.delay_ms;
      info.sweep = with_pilot(info.sweep, pilot);
      info.correlated = true;
      if (batch.health(row) == Health::dead) work.count(kDead, row);
      // On the device, the next step finds an overflow.
      if (stays_on_device) continue;
      if (batch.health(row) == Health::dead) std::ranges::fill(batch.trace(row), T{0});
      if (batch.health(row) != Health::live || formats::all_finite(batch.trace(row))) continue;
      fail_trace(kOverflowed, work.label(row), keeps_failed_, work.findings);
      batch.health(row) = Health::not_finite;
    }
    work.times.lap(stage::kEncoding);
  }

 private:
  /// The records of a group that have the same filter.
  struct Part {
    Filters::Shared filter;
    std::vector<Index> records;
  };

  const CorrelationSettings& settings() const { return filters_.settings(); }

  void describe(Setup& setup) {
    constexpr std::array kScales{"None", "Divided by the pilot's norm",
                                 "Divided by the pilot's energy", "Correlation coefficient"};
    const options::Settings& given = setup.settings;
    const Pilot& pilot = *pilots_.first();
    formats::OutputDescription& traces = setup.traces;
    const Lags lags = settings().lags_for(traces.samples);
    if (given.has(survey::kSweepLength)) {
      facts_.emplace_back("Pilot length", fmt::format("{:g} s", *given.real(survey::kSweepLength)));
    }
    if (const std::vector<double> times = given.numbers(survey::kSweepWindow); !times.empty()) {
      facts_.emplace_back("Pilot window", fmt::format("{:g} to {:g} s", times[0], times[1]));
    }
    if (const Index delay = *given.integer(survey::kSweepDelay); delay != 0) {
      facts_.emplace_back("Pilot delay", fmt::format("{} samples", delay));
    }
    if (given.has(survey::kFlipPolarity)) facts_.emplace_back("Polarity", "Flipped");
    if (given.has(survey::kTrustPilot)) facts_.emplace_back("Pilot check", "Not made");
    facts_.emplace_back("Lags", lags.count() < 1
                                    ? "None"
                                    : fmt::format("{} to {}{}", lags.first, lags.last,
                                                  settings().options.circular ? ", circular" : ""));
    facts_.emplace_back("Scale", kScales[static_cast<int>(settings().options.scale)]);
    const auto name_pilot = [&](bool names_files) {
      return fmt::format("{}; {} samples", pilots_.describe(names_files), settings().taps);
    };
    traces.history.push_back(history_line("CORRELATION", facts_) + ". Pilot: " + name_pilot(false));
    facts_.emplace(facts_.begin(), "Pilot", name_pilot(true));

    traces.samples = lags.count();
    traces.one_length |= settings().options.lags.window == Lags::Window::given;
    traces.correlated = true;
    if (pilot.sweep != SweepFields()) traces.sweep = with_pilot(inputs_.description().sweep, pilot);
    traces.flips_polarity = given.has(survey::kFlipPolarity);
    traces.drops_data_channel = traces.drops_auxiliary && pilot.origin == Pilot::Origin::recorded &&
                                pilot.role() == formats::Role::seismic;
  }

  // Different sweeps would cancel or blur in a sum, so each is correlated with its own pilot first.
  std::vector<Part> sort_by_filter(const survey::Chunk& chunk) const {
    std::vector<Part> parts;
    for (Index record = 0; record < chunk.records(); ++record) {
      Filters::Shared filter = filters_.of(chunk.group.get(), record, chunk.output);
      // By value, since which filters are shared depends on the threads' timing.
      const auto same = std::ranges::find_if(parts, [&](const Part& part) {
        return stacks_ && (part.filter == filter || part.filter->taps() == filter->taps());
      });
      (same != parts.end() ? *same : parts.emplace_back(Part{std::move(filter)}))
          .records.push_back(record);
    }
    return parts;
  }

  template <class T>
  void correlate(PlannedFilter& filter, const Work<T>& work, bool stays_on_device) const {
    TraceBatch<T>& batch = work.batch;
    for (Index row = 0; row < batch.traces(); ++row) {
      if (batch.health(row) == Health::dead) std::ranges::fill(batch.trace(row), T{0});
    }
    const CorrelatorOptions options = filter.options_for(batch.samples());
    const Correlator<T> correlator = filter.correlator_for<T>(work.device, batch.samples());
    work.times.lap(stage::kPlanning);
    const auto compute = [&](View<const T, 2> traces, View<T, 2> results) {
      correlator(traces, results);
      work.times.lap(stage::kCorrelating);
      for (Index row = 0; row < batch.traces(); ++row) {
        if (!is_spot_checked(batch.position(row))) continue;
        work.add_checks(check_correlation<T>(
            {work.device, traces[row], results[row], batch.position(row), work.label(row)},
            filter.taps(), options));
      }
    };
    batch.transform(options.lags.count(), compute, stays_on_device);
  }

  const survey::Inputs& inputs_;
  const survey::Pilots& pilots_;
  mutable Filters filters_;
  std::unique_ptr<SlipSweep> slip_sweep_;
  bool stacks_;
  bool drops_auxiliary_;
  bool recorrelates_;
  bool keeps_failed_;
  double first_lag_ms_ = 0;
  Facts facts_;
};

}  // namespace

const StepKind kCorrelateStep{
    "correlate",
    [](std::string_view) {
      return options::OptionGroup{
          "Correlation (by default lags 0 to N - M)",
          {&survey::kLags, &survey::kListen, &survey::kCircular, &kScale, &kRecorrelate}};
    },
    [](Setup& setup) -> std::unique_ptr<Step> { return std::make_unique<Correlation>(setup); }};

CorrelationShape correlation_shape(const std::vector<std::unique_ptr<Step>>& steps, Index samples) {
  for (const std::unique_ptr<Step>& step : steps) {
    if (const auto* found = dynamic_cast<const Correlation*>(step.get()))
      return found->shape(samples);
  }
  fail(ErrorCode::invalid_argument, "this job does not correlate");
}

}  // namespace lagwise::steps
