#include "steps/resample.hpp"

#include <cmath>

#include "core/compile_time.hpp"
#include "core/fail.hpp"
#include "core/integers.hpp"
#include "steps/zero_phase.hpp"
#include "survey/interpolation.hpp"

namespace lagwise::steps {
namespace {

constexpr options::Option kResample{
    .name = "resample",
    .value = "MS",
    .help = "The output's interval, a whole multiple of the input's",
    .type = options::Type::real,
    .unit = options::Unit::milliseconds,
    .range = options::kPositive};

constexpr std::string_view kStage = "resampling";
constexpr Index kLargestFactor = 256;
// Of the new Nyquist frequency.
constexpr double kFlatShare = 0.8;

Index factor_of(const Setup& setup) {
  const double from_ms = setup.interval_us(kResample.name) / 1000;
  const double to_ms = *setup.settings.real(kResample);
  const double factor = std::round(to_ms / from_ms);
  if (factor < 1 || factor > kLargestFactor || std::abs(to_ms / from_ms - factor) > 1e-4 * factor) {
    fail(
        ErrorCode::invalid_argument,
        "expected `resample` to be a whole multiple of the interval of {:g} ms, up to {:g} ms, but "
        "got {:g} ms; give it in milliseconds, or with its unit, as {:g}s",
        from_ms, kLargestFactor * from_ms, to_ms, 2 * from_ms / 1000);
  }
  return static_cast<Index>(factor);
}

template <class T, class Factor>
void pick(const T* samples, Factor factor, std::span<T> kept) {
  for (Index t = 0; t < std::ssize(kept); ++t) kept[t] = samples[t * factor];
}

class Resample final : public ZeroPhaseStep {
 public:
  Resample(Setup& setup, Index factor, double interval_us)
      : ZeroPhaseStep(setup, survey::LowPass(kFlatShare * 0.5 / factor, 0.5 / factor).taps(),
                      fmt::format("`resample` to {:g} ms", interval_us / 1000)),
        factor_(factor),
        interval_us_(interval_us) {
    const double flat_hz = kFlatShare * 0.5e6 / interval_us;
    facts_ = {{"Interval", fmt::format("{:g} ms, from {:g} ms; flat to {:g} Hz, zero phase",
                                       interval_us / 1000, interval_us / factor / 1000, flat_hz)}};
    if (passed_share() < 0.99) {
      setup.warn(fmt::format(
          "`resample` to {:g} ms is flat to {:g} Hz, and drops {:.0f}% of the sweep's energy",
          interval_us / 1000, flat_hz, 100 * (1 - passed_share())));
    }
    setup.traces.history.push_back(history_line("RESAMPLING", facts_));
    setup.traces.samples = samples_after(setup.traces.samples);
    setup.traces.interval_us = interval_us;
  }

  StepSummary summary() const override { return {"resampling", "resampled", facts_}; }
  Index samples_after(Index samples) const override { return detail::divide_up(samples, factor_); }

  bool runs() const override { return true; }
  void run(const Work<float>& work) const override { process(work); }
  void run(const Work<double>& work) const override { process(work); }

 private:
  template <class T>
  void process(const Work<T>& work) const {
    ZeroPhaseStep::runs() ? ZeroPhaseStep::run(work) : work.pull();
    TraceBatch<T>& batch = work.batch;
    if (batch.traces() == 0) return;
    batch.transform(samples_after(batch.samples()),
                    [&](View<const T, 2> traces, View<T, 2> results) {
                      for (Index row = 0; row < batch.traces(); ++row) {
                        const std::span<T> kept(results[row].data(), results.shape(1));
                        // A step that is known when compiling gives vector code.
                        factor_ == 2 ? pick(traces[row].data(), detail::Int<2>(), kept)
                                     : pick(traces[row].data(), factor_, kept);
                      }
                    });
    for (formats::TraceInfo& info : batch.infos()) info.interval_us = interval_us_;
    work.times.lap(kStage);
  }

  Index factor_;
  double interval_us_;
  Facts facts_;
};

}  // namespace

const StepKind kResampleStep{
    "correlate|decon|convert",
    [](std::string_view) { return options::OptionGroup{"Resampling", {&kResample}}; },
    [](Setup& setup) -> std::unique_ptr<Step> {
      const Index factor = setup.settings.has(kResample) ? factor_of(setup) : 1;
      if (factor == 1) return nullptr;
      return std::make_unique<Resample>(setup, factor, factor * setup.interval_us(kResample.name));
    }};

}  // namespace lagwise::steps
