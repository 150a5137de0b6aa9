#include "survey/pilot_shape.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "core/fail.hpp"
#include "formats/finite_samples.hpp"
#include "survey/interval.hpp"

namespace lagwise::survey {
namespace {

// The sweep starts at time zero, and a recording may start before it.
Index samples_until(const Pilot& pilot, double seconds, double interval_us) {
  const double lead_seconds = std::max(-pilot.delay_ms, 0.0) / 1000;
  return std::min(samples_in(lead_seconds + seconds, interval_us, "a sweep length"),
                  std::ssize(pilot.samples));
}

Index count_before_trailing_zeros(const Pilot& pilot) {
  return pilot.samples.rend() - std::find_if(pilot.samples.rbegin(), pilot.samples.rend(),
                                             [](double sample) { return sample != 0; });
}

double energy(std::span<const double> samples) {
  return std::inner_product(samples.begin(), samples.end(), samples.begin(), 0.0);
}

// Noise is weak and steady, so the tail's far half tells how much of its energy is noise.
bool is_live_after(const Pilot& pilot, Index length) {
  constexpr double kMostNoisePower = 0.05;  // of the sweep's
  constexpr double kMostLostEnergy = 0.01;
  const std::span<const double> samples = pilot.samples;
  const auto tail = samples.subspan(length);
  if (tail.empty()) return false;
  const auto far_half = tail.subspan(tail.size() / 2);
  const double kept = energy(samples.first(length));
  const double noise_power =
      std::min(energy(far_half) / std::ssize(far_half), kMostNoisePower * kept / length);
  return energy(tail) - noise_power * std::ssize(tail) > kMostLostEnergy * kept;
}

// The first length in the headers that spares the sweep and leaves time to listen.
std::optional<Index> length_by_headers(const Pilot& pilot, const formats::SweepFields& stated,
                                       Index samples, std::optional<double> interval_us) {
  for (const int length_ms : {pilot.sweep.length_ms, stated.length_ms}) {
    if (length_ms == 0 || !interval_us) continue;
    const Index length = samples_until(pilot, length_ms / 1000.0, *interval_us);
    if (!leaves_no_time(length, samples) && !is_live_after(pilot, length)) return length;
  }
  return std::nullopt;
}

}  // namespace

bool leaves_no_time(Index taps, Index trace_samples) {
  return taps > 1 && 100 * (trace_samples - taps) < trace_samples;
}

void refuse_long_pilot(const std::string& name, Index taps, Index trace_samples) {
  fail(ErrorCode::bad_data,
       "{} has {} samples and the traces {}, which leaves no time to listen; pass `sweep-length "
       "SECONDS` if the sweep ends earlier, or choose the lags with `listen` or `lags`",
       name, taps, trace_samples);
}

void cut_to_sweep(Pilot& pilot, const formats::SweepFields& stated, Index samples,
                  std::optional<double> interval_us) {
  const Index taps = std::ssize(pilot.samples);
  const Index live = count_before_trailing_zeros(pilot);
  // A few zeros are only the end of a taper, which starts from zero too.
  const Index taper_zeros = std::max<Index>(live / 200, 2);
  const Index tapered = live + (pilot.samples[0] == 0 && live > 1 && pilot.samples[1] != 0 ? 1 : 0);
  const bool is_padded = taps - live > taper_zeros;
  std::optional<Index> length = length_by_headers(pilot, stated, samples, interval_us);
  if (is_padded && length.value_or(taps) > live + taper_zeros) length = tapered;
  if (length && (taps - *length > taper_zeros || leaves_no_time(taps, samples))) {
    pilot.samples.resize(*length);
  }
  if (!leaves_no_time(std::ssize(pilot.samples), samples)) return;
  const bool has_length = interval_us && pilot.sweep.length_ms + stated.length_ms > 0;
  refuse_long_pilot(
      pilot.name + (has_length ? ", which the sweep length in the headers does not fit," : ""),
      taps, samples);
}

void cut_to_length(Pilot& pilot, double seconds, double interval_us, std::string_view option) {
  const Index taps = std::ssize(pilot.samples);
  if (samples_in(seconds, interval_us, "a sweep length") > taps + 1 + taps / 10) {
    fail(ErrorCode::invalid_argument,
         "expected a `{}` within the {:g} s of {}, but got {:g} s; give it in seconds", option,
         (taps - 1) * interval_us / 1e6, pilot.name, seconds);
  }
  pilot.samples.resize(samples_until(pilot, seconds, interval_us));
}

void mute_before(Pilot& pilot, double seconds, double interval_us) {
  std::fill_n(pilot.samples.begin(), samples_until(pilot, seconds, interval_us) - 1, 0);
}

void apply_delay(Pilot& pilot, Index delay) {
  const Index length = std::ssize(pilot.samples);
  if (delay >= length || delay < length - formats::kMostSamples) {
    fail(ErrorCode::invalid_argument,
         "expected a `sweep-delay` that leaves 1 to {} samples of the pilot's {}, but got {}",
         formats::kMostSamples, length, delay);
  }
  if (delay > 0) pilot.samples.erase(pilot.samples.begin(), pilot.samples.begin() + delay);
  if (delay < 0) pilot.samples.insert(pilot.samples.begin(), -delay, 0.0);
}

void check_live(const std::vector<double>& samples, const std::string& name) {
  if (!formats::all_finite(std::span(samples))) {
    const auto bad =
        std::ranges::find_if(samples, [](double value) { return !std::isfinite(value); });
    fail(ErrorCode::bad_data, "sample {} of {} is not finite; repair it, or use another pilot",
         bad - samples.begin() + 1, name);
  }
  if (std::ranges::all_of(samples, [](double sample) { return sample == 0; })) {
    fail(ErrorCode::bad_data, "{} is empty: it is dead or all zeros; use a live pilot", name);
  }
}

void round_and_check(std::vector<double>& samples, const std::string& name, bool is_float64) {
  if (!is_float64) {
    for (double& sample : samples) sample = static_cast<float>(sample);
  }
  check_live(samples, name);
}

}  // namespace lagwise::survey
