#include "survey/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "survey/interval.hpp"

namespace lagwise::survey {
namespace {

using std::numbers::pi;

/// The integral of exp(rate y) for y from 0 to x.
double growth(double rate, double x) { return rate == 0 ? x : std::expm1(rate * x) / rate; }

/// The x at which `growth` has reached `share` of its value at `end`.
double growth_position(double rate, double end, double share) {
  if (rate == 0 || share >= 1) return share * end;
  return std::log1p(share * std::expm1(rate * end)) / rate;
}

// The power at a frequency goes as the time spent there, dt/df. Each law fixes that, and the
// cycles are the integral of f dt.
double cycles_until(const Sweep& sweep, double time) {
  const double share = time / sweep.seconds;
  const double band = sweep.to_hz - sweep.from_hz;
  const double nepers = sweep.boost * std::numbers::ln10 / 10;
  if (sweep.law == SweepLaw::db_per_octave && band != 0) {
    const double rate = 1 + nepers / std::numbers::ln2;
    const double log_band = std::log(sweep.to_hz / sweep.from_hz);
    const double log_frequency = growth_position(rate, log_band, share);
    return sweep.seconds * sweep.from_hz * growth(rate + 1, log_frequency) / growth(rate, log_band);
  }
  if (sweep.law == SweepLaw::db_per_hertz && std::abs(nepers * band) > 1e-8) {
    const double rise = growth_position(nepers, band, share);
    const double moment = (rise * std::exp(nepers * rise) - growth(nepers, rise)) / nepers;
    return sweep.from_hz * time + sweep.seconds * moment / growth(nepers, band);
  }
  const double exponent = 1 + (sweep.law == SweepLaw::t_power ? sweep.power : 1);
  return sweep.from_hz * time + band * sweep.seconds * std::pow(share, exponent) / exponent;
}

double taper_gain(TaperShape shape, double seconds_from_edge, double taper_seconds) {
  if (taper_seconds == 0 || seconds_from_edge >= taper_seconds) return 1;
  const double share = std::max(seconds_from_edge, 0.0) / taper_seconds;
  return shape == TaperShape::linear ? share : (1 - std::cos(pi * share)) / 2;
}

void check(const Sweep& sweep, double interval_us) {
  const double nyquist_hz = 0.5e6 / interval_us;
  for (const double frequency : {sweep.from_hz, sweep.to_hz}) {
    if (!(frequency >= 0 && frequency <= nyquist_hz)) {
      fail(
          ErrorCode::invalid_argument,
          "expected sweep frequencies from 0 to {:g} Hz, the Nyquist frequency at {:g} ms, but got "
          "{:g} Hz",
          nyquist_hz, interval_us / 1000, frequency);
    }
    if (frequency == 0 && sweep.law == SweepLaw::db_per_octave) {
      fail(ErrorCode::invalid_argument, "a dB-per-octave sweep needs frequencies above 0 Hz");
    }
  }
  constexpr double kMostOversampling = 500;
  const double top_hz = std::max(sweep.from_hz, sweep.to_hz);
  if (top_hz > 0 && nyquist_hz > kMostOversampling * top_hz) {
    fail(ErrorCode::invalid_argument,
         "an interval of {:g} ms is far finer than a sweep to {:g} Hz needs; give `interval` in "
         "milliseconds, such as 2",
         interval_us / 1000, top_hz);
  }
  if (!(sweep.start_taper_seconds >= 0 && sweep.end_taper_seconds >= 0 &&
        sweep.start_taper_seconds + sweep.end_taper_seconds <= sweep.seconds)) {
    fail(ErrorCode::invalid_argument,
         "expected tapers that fit in the sweep's {:g} s, but got {:g} s and {:g} s", sweep.seconds,
         sweep.start_taper_seconds, sweep.end_taper_seconds);
  }
  if (!(sweep.power > 0)) {
    fail(ErrorCode::invalid_argument, "expected a power above 0, but got {:g}", sweep.power);
  }
}

}  // namespace

std::vector<double> synthesise(const Sweep& sweep, double interval_us) {
  const Index count = samples_in(sweep.seconds, interval_us, "a sweep length");
  if (count < 2) {
    fail(ErrorCode::invalid_argument,
         "expected a sweep of at least one interval ({:g} ms), but got {:g} s", interval_us / 1000,
         sweep.seconds);
  }
  check(sweep, interval_us);
  std::vector<double> samples(count);
  for (Index i = 0; i < count; ++i) {
    const double time = i * interval_us / 1e6;
    // Rounding the length up may put the last sample past the end, where the law has no value.
    const double inside = sweep.law == SweepLaw::linear ? time : std::min(time, sweep.seconds);
    const double cycles = cycles_until(sweep, inside) + sweep.to_hz * (time - inside);
    samples[i] = std::cos(2 * pi * cycles + sweep.phase_degrees * pi / 180) *
                 taper_gain(sweep.taper_shape, time, sweep.start_taper_seconds) *
                 taper_gain(sweep.taper_shape, sweep.seconds - time, sweep.end_taper_seconds);
    if (!std::isfinite(samples[i])) {
      fail(ErrorCode::invalid_argument,
           "a boost of {:g} dB and a phase of {:g} degrees give no finite sweep; use smaller ones",
           sweep.boost, sweep.phase_degrees);
    }
  }
  return samples;
}

formats::SweepFields header_fields(const Sweep& sweep) {
  constexpr int kLinear = 1;
  constexpr int kCosineSquared = 2;
  constexpr int kOtherLaw = 4;
  const auto whole = [](double value) {
    return static_cast<int>(std::lround(std::min(value, 1e9)));
  };
  formats::SweepFields fields{whole(sweep.from_hz),
                              whole(sweep.to_hz),
                              whole(sweep.seconds * 1000),
                              sweep.law == SweepLaw::linear ? kLinear : kOtherLaw,
                              whole(sweep.start_taper_seconds * 1000),
                              whole(sweep.end_taper_seconds * 1000)};
  if (sweep.start_taper_seconds + sweep.end_taper_seconds > 0) {
    fields.taper_shape = sweep.taper_shape == TaperShape::linear ? kLinear : kCosineSquared;
  }
  return fields;
}

void set_shape(const options::Settings& settings, Sweep& sweep) {
  const std::vector<double> tapers = settings.numbers(kTaper);
  sweep.start_taper_seconds = tapers.front();
  sweep.end_taper_seconds = tapers.back();
  sweep.taper_shape = static_cast<TaperShape>(*settings.word(kTaperShape));
  sweep.phase_degrees = *settings.real(kPhase);
}

}  // namespace lagwise::survey
