#include "steps/minimum_phase.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/fail.hpp"
#include "core/prediction/signal.hpp"
#include "lagwise/fft.hpp"
#include "steps/spot_check.hpp"
#include "survey/peak.hpp"
#include "survey/pilots.hpp"

namespace lagwise::steps {
namespace {

using options::Option;
using std::numbers::pi;
using Signal = std::vector<double>;
using Spectrum = std::vector<std::complex<double>>;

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

Index points_for(Index taps) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(taps)));
}

Spectrum forward(const Fft<double>& fft, std::span<const double> signal) {
  Spectrum spectrum(fft.size()[0] / 2 + 1);
  fft.forward(View<const double, 2>(signal, {1, std::ssize(signal)}),
              View<std::complex<double>, 2>(spectrum, {1, std::ssize(spectrum)}));
  return spectrum;
}

// Only the first `samples`.
Signal inverse(const Fft<double>& fft, const Spectrum& spectrum, Index samples) {
  Signal signal(samples);
  fft.inverse(View<const std::complex<double>, 2>(spectrum, {1, std::ssize(spectrum)}),
              View<double, 2>(signal, {1, samples}));
  return signal;
}

double energy_of(const Signal& signal) {
  return std::inner_product(signal.begin(), signal.end(), signal.begin(), 0.0);
}

// Compares one bin of a transform of `points` with its defining sum.
void check_bin(Judge& judge, const Signal& signal, const Spectrum& spectrum, Index points) {
  for (const Index bin : {points / 23, points / 7}) {
    std::complex<double> sum;
    for (Index t = 0; t < std::ssize(signal); ++t) {
      sum += signal[t] * std::polar(1.0, -2 * pi * (bin * t & (points - 1)) / points);
    }
    judge("frequency", bin, std::abs(sum - spectrum[bin]),
          1e-12 * std::sqrt(energy_of(signal) * points));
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
        lead_(lead_for(setup.interval.require_us(kMinPhase.name))),
        usual_(points_for(std::ssize(setup.pilots->first()->samples) + 2 * lead_)) {
    setup.traces.history.push_back(history_line("PHASE CONVERSION", summary().settings));
  }

  StepSummary summary() const override {
    return {"minimum phase",
            "phase-converted",
            {{"Phase",
              fmt::format("Minimum, by an operator of {:g} s with floor {:g}", seconds_, floor_)}}};
  }
  Folds folds() const override { return Folds::by_pilot; }

  // The filter grows equally at both ends. It keeps its energy, so every scale means what it did.
  void fold(Filter& filter, const FilterUse& use) const override {
    const Index taps = std::ssize(filter.taps) + 2 * lead_;
    const Index points = points_for(taps);
    const Transforms fft = points == usual_.plain.size()[0] ? usual_ : Transforms(points);
    const double scale = detail::scale_for(survey::peak_of(filter.taps));
    for (double& tap : filter.taps) tap *= scale;
    std::optional<Judge> judge;
    if (use.checks != nullptr) judge.emplace(Judge{use.pilot.name + " at minimum phase"});

    const Signal turn = design(fft.fine, use.pilot.samples, judge);
    Spectrum spectrum = forward(fft.plain, filter.taps);
    std::ranges::transform(spectrum, forward(fft.plain, turn), spectrum.begin(), std::multiplies());
    Signal turned = inverse(fft.plain, spectrum, taps);
    if (judge) {
      check_convolution(*judge, filter.taps, turn, turned);
      use.checks->merge(judge->checks);
    }
    const double gain = std::sqrt(energy_of(filter.taps) / energy_of(turned));
    for (double& tap : turned) tap = tap * gain / scale;
    filter = {std::move(turned), filter.lead + lead_};
  }

 private:
  struct Transforms {
    explicit Transforms(Index points)
        : plain(Device::cpu(1), {points}), fine(Device::cpu(1), {kFineness * points}) {}

    Fft<double> plain;  ///< Holds the filter.
    Fft<double> fine;   ///< For the design.
  };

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
  Signal design(const Fft<double>& fft, Signal pilot, std::optional<Judge>& judge) const {
    const Index points = fft.size()[0];
    const double scale = detail::scale_for(survey::peak_of(pilot));
    for (double& sample : pilot) sample *= scale;
    Spectrum logarithm = forward(fft, pilot);
    if (judge) check_bin(*judge, pilot, logarithm, points);
    double peak = 0;
    for (const std::complex<double> bin : logarithm) peak = std::max(peak, std::norm(bin));
    for (std::complex<double>& bin : logarithm) bin = std::log(std::norm(bin) / peak + floor_);
    Spectrum spectrum = forward(fft, inverse(fft, logarithm, points / 2));
    if (judge) check_phase(*judge, logarithm, spectrum, points);

    // The operator is reversed, since a correlation applies its filter backwards in time.
    for (Index k = 0; k < std::ssize(spectrum); ++k) {
      const double delay = 2 * pi * (k * lead_ & (points - 1)) / points;
      spectrum[k] = std::polar(1.0, -2 * spectrum[k].imag() - delay);
    }
    Signal turn = inverse(fft, spectrum, 2 * lead_ + 1);
    for (Index t = -lead_; t <= lead_; ++t) {
      const double outer_half = std::max(2.0 * std::abs(t) / (lead_ + 1) - 1, 0.0);
      turn[lead_ + t] *= (1 + std::cos(pi * outer_half)) / 2;
    }
    return turn;
  }

  static void check_convolution(Judge& judge, const Signal& taps, const Signal& turn,
                                const Signal& result) {
    for (const Index t : choose_outputs<double>(result, 0)) {
      double sum = 0;
      for (Index j = std::max<Index>(t + 1 - std::ssize(taps), 0); j <= t && j < std::ssize(turn);
           ++j) {
        sum += turn[j] * taps[t - j];
      }
      judge("tap", t + 1, std::abs(sum - result[t]),
            1e-12 * std::sqrt(energy_of(taps) * energy_of(turn)));
    }
  }

  double floor_;
  double seconds_;
  Index lead_;
  Transforms usual_;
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
