// A step of the file job. docs/architecture.md shows how to add one.
#pragma once

#include <any>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/trace_writer.hpp"
#include "steps/stage_times.hpp"
#include "survey/findings.hpp"
#include "survey/interval.hpp"
#include "survey/shot.hpp"
#include "survey/trace_batch.hpp"

namespace lagwise::survey {
class Pilots;
class ShotQueue;
}  // namespace lagwise::survey

namespace lagwise::steps {

using survey::Health;
using survey::TraceBatch;

class Step;

/// What a step is made from. Each leaves it as the next should find it.
struct Setup {
  const options::Settings& settings;
  const formats::Warn& warn;
  survey::Inputs& inputs;
  /// For a look at the first shots, which every process of a job sees alike.
  survey::ShotQueue& shots;
  /// Of the input. After a step that changes it, `traces` has the new one.
  const survey::Interval& interval;
  /// Null unless the job correlates.
  const survey::Pilots* pilots;
  /// The job's steps. While one is being made, those before it.
  const std::vector<std::unique_ptr<Step>>& steps;

  /// The traces as they reach the step. It adds a line to their history.
  formats::OutputDescription traces;
  survey::Grouping grouping;
  /// Otherwise the job may run without looking for shots.
  bool needs_shots = false;
  /// The vibrators' phases are rotated on purpose from record to record.
  bool has_coded_phases = false;
  /// Set if the user has said where the ground forces are.
  survey::ForceReader read_forces;
  /// Set if the job removes hum: does so to a signal that is no trace of the job's.
  std::function<void(std::span<double>)> remove_hum;
  /// An option that moves the traces' delays by samples, which headers cannot state without the
  /// interval.
  std::string_view moves_delay;

  /// Of `traces`. Throws if it is unknown. `option` is the one that needs it.
  double interval_us(std::string_view option) const {
    return traces.interval_us ? *traces.interval_us : interval.require_us(option);
  }
};

/// One call of a step, on one thread: it must fill `batch` from these records of the chunk.
template <class T>
class Work {
 public:
  /// Runs the steps before this one. With `again`, what they find is not counted a second time.
  using Pull =
      std::function<void(std::span<const Index> records, TraceBatch<T>& batch, bool again)>;

  const survey::Chunk& chunk;
  /// Counts this thread's chunks, for a step that is called several times for one.
  Index chunk_number;
  /// All of them, unless a later step combines them.
  std::span<const Index> records;
  TraceBatch<T>& batch;
  /// With the threads that this chunk may use.
  const Device& device;
  /// The next step can take its input from the device's memory.
  bool may_stay_on_device;
  const survey::Inputs& inputs;
  survey::Findings& findings;
  /// The step's place in the job.
  Index step;
  StageTimes& times;
  std::any& kept;
  const Pull& pull_from;

  /// Fills `batch` with what the steps before this one make of the same records.
  void pull() const { pull_from(records, batch, false); }

  /// What the step keeps for this thread from chunk to chunk, such as buffers.
  template <class State>
  State& state() const {
    if (!kept.has_value()) kept = std::make_shared<State>();
    return *std::any_cast<std::shared_ptr<State>&>(kept);
  }

  std::string label(Index row) const { return inputs.label(batch.position(row)); }
  void count(const survey::CountKind& kind, Index row) const { findings.add(kind, label(row)); }
  void add_checks(const survey::SpotChecks& checks) const {
    findings.checks[step].merge(checks);
    times.lap(stage::kChecking);
  }
};

/// What traces are correlated with.
struct Filter {
  std::vector<double> taps;
  /// The taps that come before the pilot's first sample.
  Index lead = 0;
  /// The zero-phase filters that have changed its wavelet from the pilot's autocorrelation.
  std::vector<std::span<const double>> shaping;
};

/// Whose filter a step is folded into.
struct FilterUse {
  const survey::Pilot& pilot;
  /// Null for a filter that serves every shot with this pilot. Its mutex is held.
  survey::Group* group = nullptr;
  Index record = 0;
  Index output = 0;
  /// If set, the step checks its result against its reference, and counts that here.
  survey::SpotChecks* checks = nullptr;
  /// The taps that can meet a trace of some length, counted from the pilot's first sample.
  std::function<detail::IndexRange(Index samples)> needed_taps;
};

/// Any threads may call a step at once, apart from `admit`, which one calls in the input's order.
class Step {
 public:
  virtual ~Step() = default;

  /// Its name and settings. The job fills in the spot check's figures.
  virtual StepSummary summary() const = 0;
  virtual Index samples_after(Index samples) const { return samples; }
  /// For the whole job's traces as they reach it. Nothing if it has no use for a GPU.
  virtual std::optional<Device> fastest_device(Shape<2> /*traces*/, int /*threads*/) const {
    return std::nullopt;
  }
  virtual bool takes_device_input() const { return false; }
  /// Only the first step that runs: it reads the samples itself, so the job may load none.
  virtual bool reads_samples(const Device& /*device*/) const { return false; }

  /// Each throws `bad_data` for what must stop the job, or be skipped. A shot's samples can be read
  /// through the job's inputs during `admit`.
  virtual void admit(survey::Shot& /*shot*/) const {}
  virtual void admit(survey::Group& /*group*/) const {}
  /// For every input trace. `shot` is null in a job without shots.
  virtual void check(const survey::Shot::Trace& /*trace*/, const survey::Shot* /*shot*/) const {}

  /// Makes ahead of time what the group's chunks will need.
  virtual void prepare(survey::Group& /*group*/, const Device& /*device*/) const {}

  /// Whatever is linear, and the same for a shot's traces, costs nothing once it is folded into
  /// the filter that an earlier step correlates with.
  enum class Folds { never, by_pilot, by_shot };
  virtual Folds folds() const { return Folds::never; }
  /// The most taps that it adds to each end of a filter.
  virtual Index reach() const { return 0; }
  virtual void fold(Filter& /*filter*/, const FilterUse& /*use*/) const {}

  /// A step that is wholly folded leaves these out, and the job then passes it by.
  virtual bool runs() const { return false; }
  virtual void run(const Work<float>& /*work*/) const {}
  virtual void run(const Work<double>& /*work*/) const {}
};

/// For a step with one `template <class T> void process(const Work<T>&) const`.
template <class Derived>
class RunningStep : public Step {
 public:
  bool runs() const override { return true; }
  void run(const Work<float>& work) const override { self().process(work); }
  void run(const Work<double>& work) const override { self().process(work); }

 private:
  friend Derived;
  RunningStep() = default;
  const Derived& self() const { return static_cast<const Derived&>(*this); }
};

struct StepKind {
  /// The commands that may have it, joined by "|".
  std::string_view commands;
  options::OptionGroup (*options)(std::string_view command);
  /// Null if the settings do not ask for it.
  std::unique_ptr<Step> (*make)(Setup& setup);

  bool serves(std::string_view command) const;
};

/// In the order in which they run.
std::vector<const StepKind*>& all_steps();

/// "LAGWISE TITLE. Label: value. Label: value", for the output's text header.
std::string history_line(std::string_view title, const Facts& settings);

inline constexpr options::Option kKeepFailedTraces{
    .name = "keep-failed-traces",
    .help = "Count and keep traces that overflow or cannot be deconvolved, rather than stop"};

/// A sound trace gave no usable result. Stops the job with the kind's message, unless it `keeps`
/// such traces, and then counts it.
void fail_trace(const survey::CountKind& kind, const std::string& label, bool keeps,
                survey::Findings& findings);

}  // namespace lagwise::steps
