#include "steps/band.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "steps/zero_phase.hpp"
#include "survey/pilots.hpp"

namespace lagwise::steps {
namespace {

using std::numbers::pi;

constexpr options::Option kBand{
    .name = "band",
    .value = "F1:F2:F3:F4",
    .help = "Keep F2 to F3 Hz at zero phase, with cosine ramps from F1 and to F4",
    .type = options::Type::real,
    .unit = options::Unit::hertz,
    .range = options::kNotNegative};

// A ramp of w Hz rings for about 1 / w seconds. After this many of those, 0.03% of it is left.
constexpr double kRings = 12;
// The share of a folded filter's energy that each of its ends may lose.
constexpr double kNegligible = 5e-8;

// The impulse response of a low-pass filter that falls between two frequencies, in cycles per
// sample.
double low_pass(double from, double to, Index t) {
  if (t == 0) return from + to;
  const double width = 2 * (to - from) * t;
  const double ramp =
      std::abs(width - 1) < 1e-6 ? pi / 4 : std::cos(pi * width / 2) / (1 - width * width);
  return std::sin(pi * (from + to) * t) / (pi * t) * ramp;
}

std::string describe(const std::vector<double>& hz) {
  return fmt::format("{:g}:{:g}:{:g}:{:g} Hz", hz[0], hz[1], hz[2], hz[3]);
}

std::vector<double> design(const Setup& setup, const std::vector<double>& hz) {
  const double interval = setup.interval_us(kBand.name) / 1e6;
  const double nyquist = 0.5 / interval;
  if (!std::ranges::is_sorted(hz) || hz[3] > nyquist * (1 + 1e-6)) {
    fail(ErrorCode::invalid_argument,
         "expected a `band` that rises, from 0 to the Nyquist frequency of {:g} Hz, but got {}",
         nyquist, describe(hz));
  }
  // Taps that are further apart than a trace and its pilot never meet.
  Index farthest = setup.inputs.description().samples;
  if (setup.pilots != nullptr) farthest += std::ssize(setup.pilots->first()->samples);
  if (farthest > 0 && (hz[3] - hz[0]) * farthest * interval < 2) {
    fail(ErrorCode::invalid_argument,
         "expected a `band` at least {:.3g} Hz wide, which these traces can resolve, but got {}",
         2 / (farthest * interval), describe(hz));
  }
  const double narrowest =
      std::min(hz[1] > 0 ? hz[1] - hz[0] : nyquist, hz[2] < nyquist ? hz[3] - hz[2] : nyquist);
  const auto reach =
      static_cast<Index>(std::min<double>(kRings / (narrowest * interval), farthest));
  std::vector<double> taps(2 * reach + 1);
  for (Index t = 0; t <= reach; ++t) {
    taps[reach - t] = taps[reach + t] = low_pass(hz[2] * interval, hz[3] * interval, t) -
                                        low_pass(hz[0] * interval, hz[1] * interval, t);
  }
  return taps;
}

// How many of the first taps, up to `most`, hold no more than `energy` together.
template <class Iterator>
Index count_faint(const Iterator& tap, Index most, double energy) {
  Index count = 0;
  for (; count < most; ++count) {
    energy -= tap[count] * tap[count];
    if (energy < 0) break;
  }
  return count;
}

class Band final : public ZeroPhaseStep {
 public:
  Band(Setup& setup, const std::vector<double>& hz)
      : ZeroPhaseStep(setup, design(setup, hz), "the `band` " + describe(hz)),
        facts_{{"Band", describe(hz) + ", zero phase, cosine ramps"}} {
    setup.traces.history.push_back(history_line("FILTER", facts_));
  }

  StepSummary summary() const override { return {"band", "filtered", facts_}; }

  // A sweep meets a ramp at one time, so little rings on past its ends. Without those faint taps
  // the transforms are hardly longer than the pilot's own.
  void fold(Filter& filter, const FilterUse& use) const override {
    ZeroPhaseStep::fold(filter, use);
    const std::vector<double> taps = normalised(filter.taps);
    const double energy = kNegligible * energy_of(taps);
    const Index early = count_faint(taps.begin(), reach(), energy);
    const Index late = count_faint(taps.rbegin(), reach(), energy);
    filter.taps = {filter.taps.begin() + early, filter.taps.end() - late};
    filter.lead -= early;
  }

 private:
  Facts facts_;
};

}  // namespace

const StepKind kBandStep{"correlate|decon|convert",
                         [](std::string_view) { return options::OptionGroup{"Filter", {&kBand}}; },
                         [](Setup& setup) -> std::unique_ptr<Step> {
                           if (!setup.settings.has(kBand)) return nullptr;
                           return std::make_unique<Band>(setup, setup.settings.numbers(kBand));
                         }};

}  // namespace lagwise::steps
