#include "steps/ground_force.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "core/fail.hpp"
#include "steps/force_filter.hpp"
#include "survey/flat.hpp"
#include "survey/forces.hpp"
#include "survey/peak.hpp"
#include "survey/pilot_shape.hpp"
#include "survey/pilots.hpp"
#include "survey/signal.hpp"

namespace lagwise::steps {
namespace {

using options::Option;
using survey::Group;
using survey::kGroundForce;
using survey::kSeparate;
using survey::Shot;

constexpr Option kFloor{.name = "force-floor",
                        .value = "FRACTION",
                        .help = "Added to the force's power spectrum, as a fraction of its peak",
                        .type = options::Type::real,
                        .unit = options::Unit::fraction,
                        .range = {1e-9, 1},
                        .default_value = "0.001",
                        .needs = "ground-force"};
constexpr Option kTrustForce{.name = "trust-force",
                             .help = "Take any live trace as the force, however unlike the pilot",
                             .needs = "ground-force"};

constexpr double kLeastLikeness = 0.5;
constexpr double kLongestLagMs = 50;
constexpr double kLeastStrength = 0.1;
constexpr double kLeastCoverage = 0.9;
// Smaller faults leave errors of about 1% of the record's peak.
constexpr double kMostSpike = 4;
constexpr double kMostFlatShare = 0.005;
// Below this, separation would raise the noise more than tenfold in power.
constexpr double kLeastDistinctShare = 0.1;
constexpr Index kMostVibrators = 16;
constexpr Index kMostSweeps = 64;

const std::string kAttachment = "ground force";

struct ShotForces {
  /// One for each vibrator, or without `separate` their sum.
  std::vector<Force> forces;
  std::vector<ForceMeasure> measures;
  std::vector<formats::Station> sources;
  /// Of the traces that they came from.
  std::vector<Index> positions;
  /// The longest trace that the filters serve.
  Index samples = 0;
};

const ShotForces& forces_of(const Shot& shot) {
  return std::any_cast<const ShotForces&>(shot.attachments.at(kAttachment));
}

// The force's peak, over the size that it exceeds for a hundredth of the sweep.
double spike_ratio(std::span<const double> pilot, std::span<const double> force) {
  const double half = survey::peak_of(pilot) / 2;
  const Index loud = std::ranges::count_if(pilot, [&](double x) { return std::abs(x) > half; });
  std::vector<double> sizes(force.size());
  std::ranges::transform(force, sizes.begin(), [](double x) { return std::abs(x); });
  constexpr Index kFewest = 8;
  const auto usual = sizes.begin() + std::min(std::max(loud / 100, kFewest), std::ssize(sizes) - 1);
  std::ranges::nth_element(sizes, usual, std::greater());
  return survey::peak_of(force) / *usual;
}

// The share of the pilot's energy that passes while the force holds one value. `lag` is the force's
// sample at the pilot's first.
double flat_share(std::span<const double> raw_pilot, std::span<const double> force, Index lag) {
  constexpr Index kShortestRun = 8;
  const std::vector<double> pilot = normalised(raw_pilot);
  const Index last = std::min(std::ssize(pilot), std::ssize(force) - lag);
  double lost = 0;
  for (Index begin = std::max<Index>(-lag, 0), end = begin; begin < last; begin = end) {
    while (end < last && force[end + lag] == force[begin + lag]) ++end;
    if (end - begin < kShortestRun) continue;
    // About its mean, since a slow crest is flat too once it is rounded.
    const std::span<const double> part = std::span(pilot).subspan(begin, end - begin);
    const double sum = std::accumulate(part.begin(), part.end(), 0.0);
    lost += energy_of(part) - sum * sum / part.size();
  }
  return lost / energy_of(pilot);
}

class GroundForce final : public RunningStep<GroundForce> {
 public:
  explicit GroundForce(Setup& setup)
      : inputs_(setup.inputs),
        pilots_(*setup.pilots),
        forces_(setup.settings, setup.inputs, setup.warn),
        remove_hum_(setup.remove_hum),
        interval_ms_(setup.interval_us(kGroundForce.name) / 1000),
        floor_(*setup.settings.real(kFloor)),
        sweep_delay_(*setup.settings.integer(survey::kSweepDelay)),
        flips_(setup.settings.has(survey::kFlipPolarity)),
        trusts_(setup.settings.has(kTrustForce)),
        separates_(setup.settings.has(kSeparate)) {
    setup.needs_shots = true;
    setup.has_coded_phases = separates_;
    if (!trusts_) forces_.learn_fleet(setup.shots, [this](survey::Pilot& force) { clean(force); });
    if (forces_.are_named()) {
      setup.read_forces = [this](const Shot& shot) {
        std::vector<survey::Pilot> signals;
        for (survey::Forces::Trace& trace : forces_.read(shot)) {
          pilots_.match_interval(signals.emplace_back(std::move(trace.signal)));
        }
        return signals;
      };
    }
    setup.traces.history.push_back(history_line("GROUND FORCE", facts(false)));
  }

  StepSummary summary() const override {
    return {"ground force", separates_ ? "separated" : "force-corrected", facts(true)};
  }

  void admit(Shot& shot) const override {
    if (shot.attachments.contains(kAttachment)) return;
    ShotForces kept{.samples = shot.lead.run.samples};
    for (survey::Forces::Trace& trace : forces_.read(shot)) {
      survey::Pilot& signal = trace.signal;
      clean(signal);
      kept.samples = std::max(kept.samples, std::ssize(signal.samples));
      Force force{signal.samples, (signal.delay_ms - shot.pilot->delay_ms) / interval_ms_};
      kept.measures.push_back(check_force(shot, force, signal.name));
      forces_.check_level(signal);
      kept.forces.push_back(std::move(force));
      kept.sources.push_back(trace.info.source);
      kept.positions.push_back(trace.position);
    }
    forces_.check_fleet(shot, std::ssize(kept.forces));
    if (!separates_) {
      if (kept.forces.size() > 1) kept.forces = {sum_of_fleet(shot, kept.forces)};
      kept.measures.clear();
    }
    // What the user does to the pilot in order to change the output, is done to the force.
    for (Force& force : kept.forces) {
      force.delay -= sweep_delay_;
      for (double& sample : force.samples) sample = flips_ ? -sample : sample;
    }
    shot.attachments[kAttachment] = std::move(kept);
  }

  void admit(Group& group) const override {
    if (!separates_) return;
    check_codes(group);
    group.outputs = std::ssize(forces_of(*group.shots[0]).forces);
  }

  void check(const Shot::Trace& trace, const Shot* shot) const override {
    const ShotForces& kept = forces_of(*shot);
    if (trace.run.samples > kept.samples) {
      fail(ErrorCode::bad_data, "{} is longer than the first trace and the force of {}",
           inputs_.trace_name(trace.run.first), shot->name);
    }
    if (forces_.is_marked(trace.info) && std::ranges::count(kept.positions, trace.run.first) == 0) {
      fail(ErrorCode::bad_data,
           "{} has a ground force where the shots before it have data: {}; name the forces with "
           "`force-channel N:LAST`, or run that shot on its own with `records`",
           shot->name, inputs_.trace_name(trace.run.first));
    }
  }

  Folds folds() const override { return Folds::by_shot; }

  void fold(Filter& filter, const FilterUse& use) const override {
    const auto take = [&](const ForceFilters& filters, Index record, detail::IndexRange taps) {
      filter.taps = filters.taps(record, use.output);
      filter.lead = -taps.begin;
      if (use.checks == nullptr) return;
      Judge judge{"the force's filter for " + use.group->shots[use.record]->name};
      filters.check(record, use.output, filter.taps, judge);
      use.checks->merge(judge.checks);
    };
    const ShotForces& own = forces_of(*use.group->shots[separates_ ? 0 : use.record]);
    const detail::IndexRange taps = use.needed_taps(own.samples);
    if (!separates_) {
      return take({transforms_, without_hum(use.pilot), own.forces, 1, floor_, taps}, 0, taps);
    }
    // One solution serves all of a group's records and outputs.
    std::any& solved = use.group->attachments[kAttachment];
    if (!solved.has_value()) {
      std::vector<Force> all;
      for (const std::shared_ptr<Shot>& shot : use.group->shots) {
        std::ranges::copy(forces_of(*shot).forces, std::back_inserter(all));
      }
      solved.emplace<ForceFilters>(transforms_, without_hum(*use.group->shots[0]->pilot),
                                   std::move(all), use.group->outputs, floor_, taps);
    }
    take(std::any_cast<const ForceFilters&>(solved), use.record, taps);
  }

  bool runs() const override { return separates_; }

  // Vibrator v's record has the headers of the vth sweep, and so a field record number of its own.
  template <class T>
  void process(const Work<T>& work) const {
    work.pull();
    const Group& group = *work.chunk.group;
    const Index vibrator = work.chunk.output;
    std::set<std::int32_t> numbers;
    for (Index v = 0; v < group.outputs; ++v) numbers.insert(group.shots[v]->number);
    const Index number = std::ssize(numbers) == group.outputs
                             ? group.shots[vibrator]->number
                             : group.index * group.outputs + vibrator + 1;
    const formats::Station& own = forces_of(*group.shots[vibrator]).sources[vibrator];
    for (formats::TraceInfo& info : work.batch.infos()) {
      info.record = static_cast<std::int32_t>(number);
      if (!own.has_coordinates() || (own.x == info.source.x && own.y == info.source.y)) continue;
      info.source.x = own.x;
      info.source.y = own.y;
      if (!info.receiver.has_coordinates()) continue;
      info.offset =
          std::copysign(std::hypot(info.receiver.x - own.x, info.receiver.y - own.y), info.offset);
    }
  }

 private:
  Facts facts(bool names_files) const {
    return {{"Force", forces_.describe(names_files) + (separates_ ? ", separated" : ", summed")},
            {"Force floor", fmt::format("{:g}", floor_)}};
  }

  // A line that only the pilot kept would ring in the wavelet.
  std::vector<double> without_hum(const survey::Pilot& pilot) const {
    std::vector<double> samples = pilot.samples;
    if (remove_hum_ && pilot.origin == survey::Pilot::Origin::recorded) remove_hum_(samples);
    return samples;
  }

  void clean(survey::Pilot& force) const {
    pilots_.match_interval(force);
    survey::check_live(force.samples, force.name);
    if (survey::is_flat(force.samples))
      fail(ErrorCode::bad_data, "{} is dead: every sample is {:g}", force.name, force.samples[0]);
    // The recorder's bias and hum shook no ground, but would raise the floor.
    if (remove_hum_) remove_hum_(force.samples);
    const double bias = survey::bias_of(force.samples);
    for (double& sample : force.samples) sample -= bias;
  }

  // Against the pilot as it came, since the user may have cut it.
  ForceMeasure check_force(const Shot& shot, const Force& force, const std::string& name) const {
    const std::vector<double>& pilot = shot.evidence.pilot->samples;
    ForceMeasure measure = measure_force(transforms_, pilot, force);
    if (trusts_) return measure;
    const double lag_ms = measure.lag * interval_ms_;
    std::string fault;
    if (!(measure.likeness >= kLeastLikeness)) {
      fault = fmt::format("its likeness to the pilot is {:.2f}", measure.likeness);
    } else if (std::abs(lag_ms) > kLongestLagMs + std::abs(sweep_delay_) * interval_ms_) {
      fault = fmt::format("it is {:.0f} ms {} than the pilot", std::abs(lag_ms),
                          lag_ms > 0 ? "later" : "earlier");
    } else if (measure.line) {
      const double hz = 1000 * *measure.line / interval_ms_;
      fault = hz < 1
                  ? "it drifts"
                  : fmt::format("it has a line at {:.1f} Hz, which `hum` removes if it is hum", hz);
    } else if (measure.weakest < kLeastStrength) {
      fault = fmt::format("it falls to {:.0f}% of its strength during the sweep",
                          100 * measure.weakest);
    } else if (measure.coverage < kLeastCoverage) {
      fault = fmt::format("it is weak or silent over {:.0f}% of the pilot's band",
                          100 * (1 - measure.coverage));
    } else if (const double spike = spike_ratio(pilot, force.samples); spike > kMostSpike) {
      fault = fmt::format("it has a spike of {:.0f} times its amplitude", spike);
    } else if (const double flat =
                   flat_share(pilot, force.samples, std::lround(measure.lag - force.delay));
               flat > kMostFlatShare) {
      fault = fmt::format("it drops out or sticks for {:.1f}% of the sweep", 100 * flat);
    } else {
      return measure;
    }
    fail(ErrorCode::bad_data,
         "{} is not the sweep: {}; name the right trace with `force-channel N`, or pass "
         "`trust-force` to use it all the same",
         name, fault);
  }

  Force sum_of_fleet(const Shot& shot, const std::vector<Force>& forces) const {
    Force sum{{}, forces[0].delay};
    double norms = 0;
    for (const Force& force : forces) {
      if (force.delay != sum.delay) {
        fail(ErrorCode::bad_data,
             "the ground forces of {} have different delays, so cannot be summed", shot.name);
      }
      sum.samples.resize(std::max(sum.samples.size(), force.samples.size()));
      std::ranges::transform(force.samples, sum.samples, sum.samples.begin(), std::plus());
      norms += norm_of(force.samples);
    }
    // Vibrators that are meant to sweep as one are in phase to a few degrees.
    constexpr double kLeastUnison = 0.75;
    const double unison = norm_of(sum.samples) / norms;
    if (unison == 0 || (unison < kLeastUnison && !trusts_)) {
      fail(ErrorCode::bad_data,
           "the {} ground forces of {} are out of phase: their sum has {:.0f}% of their strength; "
           "pass "
           "`separate` if the phases are coded, or `trust-force` to sum them all the same",
           forces.size(), shot.name, 100 * unison);
    }
    return sum;
  }

  static void check_codes(const Group& group) {
    const Shot& first = *group.shots[0];
    const Index vibrators = std::ssize(forces_of(first).forces);
    const Index sweeps = std::ssize(group.shots);
    if (vibrators > kMostVibrators || sweeps > kMostSweeps) {
      fail(ErrorCode::bad_data,
           "cannot separate {}: it has {} vibrators and {} sweeps, and the limits are {} and {}",
           first.name, vibrators, sweeps, kMostVibrators, kMostSweeps);
    }
    if (sweeps < vibrators) {
      fail(ErrorCode::bad_data,
           "cannot separate {}: its {} vibrators need as many sweeps at one point, but it has {}; "
           "`stack N` gives the number of sweeps",
           first.name, vibrators, sweeps);
    }
    std::vector<ForceMeasure> measures;
    for (const std::shared_ptr<Shot>& shot : group.shots) {
      const std::vector<ForceMeasure>& own = forces_of(*shot).measures;
      if (std::ssize(own) != vibrators) {
        fail(ErrorCode::bad_data,
             "cannot separate {}, which has {} ground forces, with {}, which has {}", shot->name,
             own.size(), first.name, vibrators);
      }
      measures.insert(measures.end(), own.begin(), own.end());
    }
    const std::vector<double> shares = distinct_shares(measures, vibrators);
    const auto worst = std::ranges::min_element(shares);
    if (*worst >= kLeastDistinctShare) return;
    fail(
        ErrorCode::bad_data,
        "cannot separate {} and the {} sweeps after it: the phase code of vibrator {} is {:.0f}% a "
        "mix of the others' codes",
        first.name, sweeps - 1, worst - shares.begin() + 1, 100 * (1 - *worst));
  }

  const survey::Inputs& inputs_;
  const survey::Pilots& pilots_;
  survey::Forces forces_;
  std::function<void(std::span<double>)> remove_hum_;
  double interval_ms_;
  double floor_;
  Index sweep_delay_;
  bool flips_;
  bool trusts_;
  bool separates_;
  Transforms transforms_;
};

}  // namespace

const StepKind kGroundForceStep{
    "correlate",
    [](std::string_view) {
      return options::OptionGroup{"Ground force",
                                  {&kGroundForce, &survey::kForceChannel, &survey::kForceFile,
                                   &kFloor, &kTrustForce, &kSeparate}};
    },
    [](Setup& setup) -> std::unique_ptr<Step> {
      return setup.settings.has(kGroundForce) ? std::make_unique<GroundForce>(setup) : nullptr;
    }};

}  // namespace lagwise::steps
