#include "steps/minimum_phase.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "steps/spectrum.hpp"

namespace lagwise::steps {
namespace {

using options::Option;
using std::numbers::pi;
using Signal = std::vector<double>;

constexpr Option kMinPhase{.name = "min-phase", .help = "Give the wavelet minimum phase"};
constexpr Option kFloor{.name = "min-phase-floor",
                        .value = "FRACTION",
                        .help = "Added to the power spectrum, as a fraction of its peak",
                        .type = options::Type::real,
                        .unit = options::Unit::fraction,
                        .range = {0, 1, true},
                        .default_value = "0.001",
                        .needs = "min-phase"};
constexpr Option kLength{.name = "min-phase-length",
                         .value = "SECONDS",
                         .help = "Of the operator, which reaches half of it to each side",
                         .type = options::Type::real,
                         .unit = options::Unit::seconds,
                         .range = {0, 60, true},
                         .default_value = "1",
                         .needs = "min-phase"};

// The design needs well over the filter's length, since the cepstrum has no end and wraps round.
constexpr Index kFineness = 4;

// Compares one bin of a transform of `points` with its defining sum.
void check_bin(Judge& judge, const Signal& signal, const Spectrum& spectrum, Index points) {
  for (const Index bin : {points / 23, points / 7}) {
    const Complex sum = fourier_sum(signal, static_cast<double>(bin) / points);
    judge("frequency", bin, std::abs(sum - spectrum[bin]),
          1e-15 * points * std::sqrt(energy_of(signal) * points));
  }
}

// Minimum phase is the Hilbert transform of the logarithm of the amplitude: a sum of cotangents.
void check_phase(Judge& judge, const Spectrum& logarithm, const Spectrum& folded, Index points) {
  const auto at = [&](Index bin) {
    bin &= points - 1;
    return logarithm[std::min(bin, points - bin)].real();
  };
  for (const Index bin : {points / 23, points / 7}) {
    double phase = 0;
    for (Index step = 1; step < points / 2; step += 2) {
      phase += (at(bin + step) - at(bin - step)) / std::tan(pi * step / points);
    }
    judge("the phase at frequency", bin, std::abs(2 * phase / points - 2 * folded[bin].imag()),
          1e-9);
  }
}

class MinimumPhase final : public Step {
 public:
  explicit MinimumPhase(Setup& setup)
      : floor_(*setup.settings.real(kFloor)),
        seconds_(*setup.settings.real(kLength)),
        lead_(lead_for(setup.interval.require_us(kMinPhase.name))) {
    setup.traces.history.push_back(history_line("PHASE CONVERSION", summary().settings));
  }

  StepSummary summary() const override {
    return {"minimum phase",
            "phase-converted",
            {{"Phase",
              fmt::format("Minimum, by an operator of {:g} s with floor {:g}", seconds_, floor_)}}};
  }
  Folds folds() const override { return Folds::by_pilot; }

  Index reach() const override { return lead_; }

  // The filter grows equally at both ends. The operator's taper would cost the pilot a little
  // energy.
  void fold(Filter& filter, const FilterUse& use) const override {
    std::optional<Judge> judge;
    if (use.checks != nullptr) judge.emplace(Judge{use.pilot.name + " at minimum phase"});
    const Signal pilot = normalised(use.pilot.samples);
    Signal turn = design(pilot, filter, judge);
    Signal shaped = pilot;
    for (const std::span<const double> taps : filter.shaping)
      shaped = transforms_.convolve(shaped, taps);
    const double gain =
        std::sqrt(energy_of(shaped) / energy_of(transforms_.convolve(shaped, turn)));
    for (double& tap : turn) tap *= gain;

    Signal turned = transforms_.convolve(filter.taps, turn);
    if (judge) {
      check_convolution(filter.taps, turn, turned, *judge);
      use.checks->merge(judge->checks);
    }
    filter.taps = std::move(turned);
    filter.lead += lead_;
  }

 private:
  Index lead_for(double interval_us) const {
    const Index lead = survey::samples_in(seconds_ / 2, interval_us, "an operator") - 1;
    if (lead >= 1) return lead;
    fail(ErrorCode::invalid_argument,
         "expected a minimum-phase operator of at least two intervals ({:g} s), but got {:g} s",
         2 * interval_us / 1e6, seconds_);
  }

  // The autocorrelation has the amplitude spectrum |S|^2 already, so the operator only turns
  // phases. They are the Hilbert transform of the spectrum's logarithm: fold its cepstrum onto
  // positive times. The result is the tapered operator, delayed by its lead.
  Signal design(const Signal& pilot, const Filter& filter, std::optional<Judge>& judge) const {
    Index longest = std::ssize(pilot) + 2 * lead_;
    for (const std::span<const double> taps : filter.shaping)
      longest = std::max(longest, std::ssize(taps));
    const Index points = kFineness * points_for(longest);
    Spectrum logarithm = transforms_.forward(pilot, points);
    if (judge) check_bin(*judge, pilot, logarithm, points);
    for (Complex& bin : logarithm) bin = std::norm(bin);
    for (const std::span<const double> taps : filter.shaping) {
      const Spectrum response = transforms_.forward(taps, points);
      for (Index k = 0; k < std::ssize(response); ++k)
        logarithm[k] *= std::sqrt(std::norm(response[k]));
    }
    double peak = 0;
    for (const Complex bin : logarithm) peak = std::max(peak, bin.real());
    for (Complex& bin : logarithm) bin = std::log(bin.real() / peak + floor_);
    Spectrum spectrum = transforms_.forward(transforms_.inverse(logarithm, points / 2), points);
    if (judge) check_phase(*judge, logarithm, spectrum, points);

    // The operator is reversed, since a correlation applies its filter backwards in time.
    for (Index k = 0; k < std::ssize(spectrum); ++k) {
      const double delay = 2 * pi * (k * lead_ & (points - 1)) / points;
      spectrum[k] = std::polar(1.0, -2 * spectrum[k].imag() - delay);
    }
    Signal turn = transforms_.inverse(spectrum, 2 * lead_ + 1);
    for (Index t = -lead_; t <= lead_; ++t) {
      const double outer_half = std::max(2.0 * std::abs(t) / (lead_ + 1) - 1, 0.0);
      turn[lead_ + t] *= (1 + std::cos(pi * outer_half)) / 2;
    }
    return turn;
  }

  double floor_;
  double seconds_;
  Index lead_;
  Transforms transforms_;
};

}  // namespace

const StepKind kMinimumPhaseStep{
    "correlate",
    [](std::string_view) {
      return options::OptionGroup{"Minimum phase", {&kMinPhase, &kFloor, &kLength}};
    },
    [](Setup& setup) -> std::unique_ptr<Step> {
      return setup.settings.has(kMinPhase) ? std::make_unique<MinimumPhase>(setup) : nullptr;
    }};

}  // namespace lagwise::steps
