#include "steps/edit.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/fail.hpp"
#include "cpu/flush_denormals.hpp"
#include "steps/hum.hpp"
#include "steps/spikes.hpp"
#include "survey/flat.hpp"
#include "survey/pilots.hpp"

namespace lagwise::steps {
namespace {

using options::Option;
using options::Type;

constexpr Option kDespike{.name = "despike",
                          .help = "Remove each seismic trace's mean, and set its spikes to zero"};
constexpr Option kSpikeMultiple{.name = "spike-multiple",
                                .value = "X",
                                .help = "A spike exceeds this many times the running median of |x|",
                                .type = Type::real,
                                .range = {5, 1e6},
                                .default_value = "10",
                                .needs = "despike"};
constexpr Option kHum{
    .name = "hum",
    .value = "HZ",
    .help = "Subtract a power line's hum, within 0.2 Hz of this frequency, and its harmonics",
    .type = Type::real,
    .unit = options::Unit::hertz,
    .range = options::kPositive};
constexpr Option kHumHarmonics{
    .name = "hum-harmonics",
    .value = "N",
    .help = "Fit up to N times the hum's frequency, as far as the Nyquist frequency allows",
    .type = Type::integer,
    .range = {1, 50},
    .default_value = "10",
    .needs = "hum"};

constexpr survey::CountKind kSpiky{"despiked", "Spikes removed from {0}"};
constexpr survey::CountKind kHumming{"dehummed", "Hum removed from {0}"};
constexpr std::string_view kStage = "editing";

// A window must span a good part of the slowest cycle, and a sweep must span several windows.
Index spike_window(double interval_us, Index sweep_samples) {
  constexpr double kLongestUs = 260e3;
  const auto longest = static_cast<Index>(std::min(kLongestUs / interval_us, sweep_samples / 4.0));
  return std::max<Index>(longest / cpu::kEditGrain, 1) * cpu::kEditGrain;
}

// One step, since each hides the other: a spike spoils the fit of the hum, and strong hum raises
// the median around a spike.
class Edit final : public RunningStep<Edit> {
 public:
  explicit Edit(Setup& setup) {
    const options::Settings& settings = setup.settings;
    if (settings.has(kDespike)) {
      const double interval_us = setup.interval_us(kDespike.name);
      spikes_ = {spike_window(interval_us, std::ssize(setup.pilots->first()->samples)),
                 *settings.real(kSpikeMultiple)};
      settings_.emplace_back(
          "Spikes",
          fmt::format("Zeroed over {:g} times the median of {:g} ms, and the mean removed",
                      spikes_->multiple, spikes_->window * interval_us / 1000));
    }
    if (settings.has(kHum)) {
      hum_ = {*settings.real(kHum), setup.interval_us(kHum.name) / 1e6,
              *settings.integer(kHumHarmonics)};
      const Index samples = setup.traces.samples;
      if (!setup.inputs.description().is_empty) require_room_for_hum(samples, "the first trace");
      setup.remove_hum = [rule = *hum_](std::span<double> signal) {
        const Index length = std::ssize(signal);
        if (rule.harmonics(length) > 0) HumRemover<double>(rule, length).remove(signal);
      };
      settings_.emplace_back(
          "Hum", fmt::format("{:g} Hz, up to harmonic {}", hum_->hz, hum_->harmonics(samples)));
    }
    setup.traces.history.push_back(history_line("EDITING", settings_));
  }

  StepSummary summary() const override { return {"editing", "edited", settings_}; }

  template <class T>
  void process(const Work<T>& work) const {
    work.pull();
    TraceBatch<T>& batch = work.batch;
    Editor<T>& editor = work.template state<Editor<T>>();
    const cpu::FlushDenormals flush;
    for (Index row = 0; row < batch.traces(); ++row) {
      if (batch.health(row) != Health::live || batch.info(row).is_auxiliary()) continue;
      edit(work, row, editor);
    }
    work.times.lap(kStage);
  }

 private:
  template <class T>
  struct Editor {
    std::optional<SpikeRemover<T>> spikes;
    std::optional<HumRemover<T>> hum;
  };

  void require_room_for_hum(Index samples, const std::string& trace) const {
    if (hum_->harmonics(samples) > 0) return;
    const double seconds = samples * hum_->interval_seconds;
    fail(
        ErrorCode::invalid_argument,
        "`hum`: expected a frequency from {:.3g} to {:.4g} Hz, since {} has {} samples at {:g} ms, "
        "but got {:g} Hz",
        kFewestHumCycles / seconds,
        (1 / hum_->interval_seconds - kFewestHumCycles / seconds) / 2 - kHumLeewayHz, trace,
        samples, hum_->interval_seconds * 1000, hum_->hz);
  }

  template <class T>
  void edit(const Work<T>& work, Index row, Editor<T>& editor) const {
    const std::span<T> trace = work.batch.trace(row);
    // A stuck trace must stay flat, so that the stack still knows it.
    if (survey::is_flat(trace)) {
      if (spikes_) std::ranges::fill(trace, T{0});
      return;
    }
    if (spikes_ && !editor.spikes) editor.spikes.emplace(*spikes_);
    if (hum_ && (!editor.hum || editor.hum->samples() != std::ssize(trace))) {
      require_room_for_hum(std::ssize(trace), "trace " + work.label(row));
      editor.hum.emplace(*hum_, std::ssize(trace));
    }

    const Index position = work.batch.position(row);
    const bool is_checked = is_spot_checked(position);
    std::vector<T> before;
    const auto check = [&](const auto& compare) {
      if (!is_checked) return;
      work.times.lap(kStage);
      Judge judge{"trace " + work.label(row)};
      compare(judge);
      work.add_checks(judge.checks);
    };
    std::vector<Index> spikes;
    const auto despike = [&] {
      if (is_checked) before.assign(trace.begin(), trace.end());
      editor.spikes->remove(trace, spikes);
      check([&](Judge& judge) { editor.spikes->check(before, trace, spikes, position, judge); });
    };
    const auto dehum = [&] {
      if (is_checked) before.assign(trace.begin(), trace.end());
      if (!editor.hum->remove(trace)) return false;
      check([&](Judge& judge) { editor.hum->check(before, trace, position, judge); });
      return true;
    };

    if (spikes_) despike();
    if (hum_ && dehum()) {
      work.count(kHumming, row);
      // The spikes that the hum hid, and the holes that others left in it, were in the fit.
      if (spikes_) despike();
      if (!spikes.empty()) dehum();
    }
    if (!spikes.empty()) work.count(kSpiky, row);
  }

  std::optional<SpikeRule> spikes_;
  std::optional<HumRule> hum_;
  Facts settings_;
};

}  // namespace

const StepKind kEditStep{"correlate",
                         [](std::string_view) {
                           return options::OptionGroup{
                               "Editing", {&kDespike, &kSpikeMultiple, &kHum, &kHumHarmonics}};
                         },
                         [](Setup& setup) -> std::unique_ptr<Step> {
                           if (!setup.settings.has(kDespike) && !setup.settings.has(kHum))
                             return nullptr;
                           return std::make_unique<Edit>(setup);
                         }};

}  // namespace lagwise::steps
