#include "seismic/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "io/text_signal.hpp"

namespace lagwise::seismic {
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

std::uint16_t to_field(double value) {
  return value <= io::kLargestShortField ? static_cast<std::uint16_t>(std::lround(value)) : 0;
}

}  // namespace

Index samples_in(double seconds, double interval_us, const char* what) {
  const double steps = std::round(seconds * 1e6 / interval_us);
  if (!(seconds >= 0 && steps < io::kMostSamples)) {
    fail(ErrorCode::invalid_argument,
         "expected {} from 0 s up to the limit of {} samples, but got {:g} s at {:g} ms", what,
         io::kMostSamples, seconds, interval_us / 1000);
  }
  return static_cast<Index>(steps) + 1;
}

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

io::SweepFields header_fields(const Sweep& sweep) {
  constexpr std::uint16_t kLinear = 1;
  constexpr std::uint16_t kCosineSquared = 2;
  constexpr std::uint16_t kOtherLaw = 4;
  io::SweepFields fields{
      {to_field(sweep.from_hz), to_field(sweep.to_hz), to_field(sweep.seconds * 1000),
       sweep.law == SweepLaw::linear ? kLinear : kOtherLaw,
       to_field(sweep.start_taper_seconds * 1000), to_field(sweep.end_taper_seconds * 1000)}};
  if (sweep.start_taper_seconds + sweep.end_taper_seconds > 0) {
    fields.values.back() = sweep.taper_shape == TaperShape::linear ? kLinear : kCosineSquared;
  }
  fields.is_complete = true;
  return fields;
}

Index write_sweep(const Sweep& sweep, double interval_us, const io::WriteOptions& file,
                  const std::string& title, const io::Warn& warn) {
  const io::FileType type = io::output_type(file);
  const std::vector<double> samples = synthesise(sweep, interval_us);
  const Index count = std::ssize(samples);
  if (type == io::FileType::text) {
    io::write_text_signal(file, samples);
    return count;
  }
  io::TraceWriter writer(file,
                         {.samples = count,
                          .traces = 1,
                          .interval_us = interval_us,
                          .correlation = io::kUncorrelated,
                          .sweep = header_fields(sweep),
                          .comments = {title}},
                         warn);
  io::TraceBatch<double> batch;
  batch.reset_with_new_headers(0, 1, count, std::endian::native);
  batch.header(0).set(io::trace_field::kKind, io::trace_field::kSweepKind);
  std::ranges::copy(samples, batch.trace(0).begin());
  io::EncodedTraces encoded;
  writer.encode(batch, encoded);
  writer.append(encoded);
  writer.finish();
  return count;
}

}  // namespace lagwise::seismic
