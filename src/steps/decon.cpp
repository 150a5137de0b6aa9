#include "steps/decon.hpp"

#include <algorithm>
#include <vector>

#include "core/fail.hpp"
#include "steps/spot_check.hpp"
#include "survey/pilot_options.hpp"

namespace lagwise::steps {
namespace {

using options::Option;
using options::Type;
using options::Unit;
using survey::samples_in;

constexpr std::string_view kStage = "deconvolving";
constexpr Index kDeconCheckPeriod = 4 * kCheckPeriod;

constexpr Option kDecon{.name = "decon",
                        .value = "SECONDS",
                        .help = "Then deconvolve, with an operator whose last lag is this",
                        .type = Type::real,
                        .unit = Unit::seconds,
                        .range = options::kPositive};
constexpr Option kLength{.name = "length",
                         .value = "SECONDS",
                         .help = "The operator's last lag",
                         .type = Type::real,
                         .unit = Unit::seconds,
                         .range = options::kPositive,
                         .is_required = true};
constexpr Option kGap{.name = "gap",
                      .value = "SECONDS",
                      .help = "The operator's first lag; by default one interval, which is spiking",
                      .type = Type::real,
                      .unit = Unit::seconds,
                      .needs = "decon"};
constexpr Option kWindow{.name = "window",
                         .value = "T0:T1",
                         .help = "Design from these seconds after the first sample; by default all",
                         .type = Type::real,
                         .unit = Unit::seconds,
                         .range = options::kNotNegative,
                         .needs = "decon",
                         .check = survey::check_window};
constexpr Option kPrewhitening{.name = "prewhitening",
                               .value = "FRACTION",
                               .help = "Added to the autocorrelation at lag 0",
                               .type = Type::real,
                               .unit = Unit::fraction,
                               .range = options::kFraction,
                               .default_value = "0.001",
                               .needs = "decon"};

constexpr survey::CountKind kDead{"undeconvolved",
                                  "Dead or zero in the design window, and left undeconvolved: {0}"};
constexpr survey::CountKind kSingular{
    "singular", "the equations are singular in {0}; raise `prewhitening`", true};
constexpr survey::CountKind kOverflowed{
    "decon_overflowed", "deconvolution would overflow in {0}; scale the traces down", true};

class Deconvolution final : public RunningStep<Deconvolution> {
 public:
  Deconvolution(Setup& setup, const Option& length)
      : interval_us_(setup.interval_us(length.name)),
        float64_(setup.traces.float64),
        follows_correlation_(setup.pilots != nullptr),
        keeps_failed_(setup.settings.has(kKeepFailedTraces)),
        options_{.prewhitening = *setup.settings.real(kPrewhitening)} {
    const options::Settings& given = setup.settings;
    const Index samples =
        setup.inputs.description().is_empty ? formats::kMostSamples : setup.traces.samples;
    const std::optional<double> gap = given.real(kGap);
    const std::vector<double> window = given.numbers(kWindow);
    set_length(*given.real(length), samples - 1);
    if (gap) set_gap(*gap);
    if (!window.empty()) set_window(window[0], window[1], samples - 1);
    facts_ = {
        {"Deconvolution", gap ? fmt::format("Gap of {:g} s", *gap) : "Spiking"},
        {"Operator length", fmt::format("{:g} s", *given.real(length))},
        {"Design window",
         window.empty() ? "The whole trace" : fmt::format("{:g} to {:g} s", window[0], window[1])},
        {"Prewhitening", fmt::format("{:g}%", 100 * options_.prewhitening)}};
    setup.traces.history.push_back(history_line("DECONVOLUTION", facts_));
  }

  StepSummary summary() const override { return {"deconvolution", "deconvolved", facts_}; }
  bool takes_device_input() const override { return true; }
  std::optional<Device> fastest_device(Shape<2> traces, int threads) const override {
    return (float64_ ? Deconvolver<double>::fastest_device : Deconvolver<float>::fastest_device)(
        traces, length_, threads);
  }

  template <class T>
  void process(const Work<T>& work) const {
    TraceBatch<T>& batch = work.batch;
    work.pull();
    if (batch.traces() == 0) return;
    std::vector<TraceStatus> status(batch.traces(), TraceStatus::dead);
    batch.transform(batch.samples(), [&](View<const T, 2> traces, View<T, 2> results) {
      deconvolve(work, traces, results, status);
    });
    for (Index row = 0; row < batch.traces(); ++row) {
      const Health health = batch.health(row);
      if (health == Health::not_finite || (health == Health::dead && follows_correlation_))
        continue;
      if (status[row] == TraceStatus::dead) {
        work.count(kDead, row);
      } else if (status[row] != TraceStatus::fine) {
        fail_trace(status[row] == TraceStatus::singular ? kSingular : kOverflowed, work.label(row),
                   keeps_failed_, work.findings);
      }
    }
  }

 private:
  double seconds(Index lag) const { return lag * interval_us_ / 1e6; }

  void set_length(double length_seconds, Index last_sample) {
    length_ = samples_in(length_seconds, interval_us_, "an operator length") - 1;
    const Index longest = std::min(last_sample, kMostUnknowns);
    if (length_ >= 1 && length_ <= longest) return;
    fail(ErrorCode::invalid_argument,
         "expected an operator from one interval ({:g} s) to {:g} s long, {}, but got {:g} s; give "
         "it in seconds, such as 0.16",
         seconds(1), seconds(longest),
         longest == last_sample ? "like the traces" : "which is the limit", length_seconds);
  }

  void set_gap(double gap_seconds) {
    options_.gap = samples_in(gap_seconds, interval_us_, "a gap") - 1;
    if (options_.gap >= 1 && options_.gap <= length_) return;
    fail(ErrorCode::invalid_argument,
         "expected a gap from one interval ({:g} s, which is spiking) to the operator's length "
         "({:g} s), but got {:g} s",
         seconds(1), seconds(length_), gap_seconds);
  }

  void set_window(double from, double to, Index last_sample) {
    const DesignWindow window{samples_in(from, interval_us_, "a window") - 1,
                              samples_in(to, interval_us_, "a window") - 1};
    options_.window = window;
    const Index held = std::max<Index>(std::min(window.last, last_sample) - window.first + 1, 0);
    if (held >= 2 * length_) return;
    fail(
        ErrorCode::invalid_argument,
        "the design window of {:g} to {:g} s holds {} samples, too few for an operator of {} lags; "
        "give a `window` at least twice as long as the operator, in seconds from the first sample. "
        "The traces end at {:g} s",
        from, to, held, length_, seconds(last_sample));
  }

  template <class T>
  void deconvolve(const Work<T>& work, View<const T, 2> traces, View<T, 2> results,
                  std::vector<TraceStatus>& status) const {
    TraceBatch<T>& batch = work.batch;
    DeconOptions options = options_;
    if (options.window) options.window->last = std::min(options.window->last, traces.shape(1) - 1);
    // A trace that ends before the window starts has nothing to design from.
    if (options.window && options.window->first > options.window->last) {
      return copy(traces.memory().is_host() ? Device::cpu(1) : work.device, traces, results);
    }
    std::vector<Index> checked;
    for (Index row = 0; row < batch.traces(); ++row) {
      if (is_spot_checked(batch.position(row), kDeconCheckPeriod)) checked.push_back(row);
    }
    const Deconvolver<T> deconvolver(work.device, length_, options);
    const Shape<2> shape = deconvolver.operators_shape(batch.traces());
    std::vector<double> operators(checked.empty() ? 0 : shape.size());
    DeconExtras extras{.status = View<TraceStatus, 1>(status)};
    if (!checked.empty()) extras.operators = View<double, 2>(operators, shape);
    deconvolver(traces, results, extras);
    // After correlation, dead traces are zeros already.
    for (Index row = 0; row < batch.traces() && !follows_correlation_; ++row) {
      if (batch.health(row) != Health::dead) continue;
      std::copy_n(traces[row].data(), traces.shape(1), results[row].data());
      status[row] = TraceStatus::dead;
    }
    work.times.lap(kStage);

    for (const Index row : checked) {
      if (status[row] != TraceStatus::fine) continue;
      work.add_checks(check_deconvolution<T>(
          {work.device, traces[row], results[row], batch.position(row), work.label(row)},
          std::span(operators).subspan(row * shape[1], shape[1]), options));
    }
  }

  double interval_us_;
  bool float64_;
  bool follows_correlation_;
  bool keeps_failed_;
  Index length_ = 0;
  DeconOptions options_;
  Facts facts_;
};

}  // namespace

const StepKind kDeconStep{"correlate|decon",
                          [](std::string_view command) {
                            return options::OptionGroup{"Deconvolution",
                                                        {command == "decon" ? &kLength : &kDecon,
                                                         &kGap, &kWindow, &kPrewhitening}};
                          },
                          [](Setup& setup) -> std::unique_ptr<Step> {
                            for (const Option* length : {&kDecon, &kLength}) {
                              if (setup.settings.has(*length))
                                return std::make_unique<Deconvolution>(setup, *length);
                            }
                            return nullptr;
                          }};

}  // namespace lagwise::steps
