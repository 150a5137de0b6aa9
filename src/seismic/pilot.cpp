#include "seismic/pilot.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "core/fail.hpp"
#include "io/text_signal.hpp"
#include "io/trace_reader.hpp"
#include "io/trace_times.hpp"

namespace lagwise::seismic {
namespace {

void check_time_step(const std::string& name, double step, double interval_us) {
  for (const double expected : {interval_us / 1e6, interval_us / 1e3, interval_us, 1.0}) {
    if (std::abs(step - expected) <= 1e-3 * expected) return;
  }
  fail(
      ErrorCode::bad_data,
      "the time column of {} steps by {:g}, which is not the traces' sample interval of {:g} ms in "
      "seconds, milliseconds, microseconds or samples; resample the pilot",
      name, step, interval_us / 1000);
}

Pilot read_text_pilot(const io::ReadOptions& file, std::optional<double> trace_interval_us) {
  io::TextSignal signal = io::read_text_signal(file.path);
  if (signal.time_step && trace_interval_us) {
    check_time_step(file.path, *signal.time_step, *trace_interval_us);
  }
  return {.samples = std::move(signal.values), .interval_us = file.interval_us};
}

Pilot read_trace_pilot(const io::ReadOptions& file, const io::Warn& warn) {
  io::TraceReader reader(file, warn);
  const io::FileDescription& description = reader.description();
  Pilot pilot{.interval_us = description.interval_us};
  io::TraceRun run;
  io::Bytes scratch;
  io::TraceBatch<double> batch;
  Index traces = 0;
  Index sweeps = 0;
  for (; sweeps < 2 && reader.next(run, 1, 0); ++traces) {
    reader.load(run, scratch, batch);
    const io::HeaderReader header = batch.header(0);
    const bool is_sweep = header.get(io::trace_field::kKind) == io::trace_field::kSweepKind;
    sweeps += is_sweep ? 1 : 0;
    if (traces > 0 && !is_sweep) continue;
    pilot.samples.assign(batch.trace(0).begin(), batch.trace(0).end());
    if (kind_of(header) == io::TraceKind::dead) std::ranges::fill(pilot.samples, 0);
    pilot.delay_ms = io::TraceTimes(header, description.type == io::FileType::segy).delay_ms();
    const io::SweepFields own = io::SweepFields::read(header, io::trace_field::kSweep);
    pilot.sweep = own.length_ms() > 0 ? own : description.sweep;
  }
  if (traces > 1 && sweeps != 1) {
    fail(ErrorCode::bad_data,
         "expected one pilot in {}, but it holds {}; extract the pilot into a file of its own{}",
         reader.name(),
         sweeps > 1 ? "several sweep traces" : fmt::format("{} traces, none of kind 6", traces),
         description.type == io::FileType::npy ? ", as an array with one axis" : "");
  }
  return pilot;
}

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
std::optional<Index> length_by_headers(const Pilot& pilot, const io::FileDescription& traces,
                                       std::optional<double> interval_us) {
  for (const int length_ms : {pilot.sweep.length_ms(), traces.sweep.length_ms()}) {
    if (length_ms == 0 || !interval_us) continue;
    const Index length = samples_until(pilot, length_ms / 1000.0, *interval_us);
    if (!leaves_no_time(length, traces.samples) && !is_live_after(pilot, length)) return length;
  }
  return std::nullopt;
}

}  // namespace

Pilot read_pilot(const io::ReadOptions& file, std::optional<double> trace_interval_us,
                 const io::Warn& warn) {
  const io::FileType type =
      file.type.value_or(io::file_type_of(file.path).value_or(io::FileType::text));
  Pilot pilot = type == io::FileType::text ? read_text_pilot(file, trace_interval_us)
                                           : read_trace_pilot(file, warn);
  pilot.name = "the pilot " + file.path;
  if (pilot.samples.empty()) fail(ErrorCode::bad_data, "{} is empty: it has no trace", pilot.name);
  if (pilot.interval_us && trace_interval_us &&
      !io::is_same_interval(*pilot.interval_us, *trace_interval_us)) {
    fail(ErrorCode::bad_data,
         "the traces have a sample interval of {:g} us, but {} has {:g} us; resample the pilot, or "
         "correct a wrong header with --interval or --sweep-interval",
         *trace_interval_us, pilot.name, *pilot.interval_us);
  }
  return pilot;
}

Pilot make_pilot(const Sweep& sweep, double interval_us) {
  return {.name = "the sweep",
          .samples = synthesise(sweep, interval_us),
          .interval_us = interval_us,
          .sweep = header_fields(sweep)};
}

bool leaves_no_time(Index taps, Index trace_samples) {
  return taps > 1 && 100 * (trace_samples - taps) < trace_samples;
}

void refuse_long_pilot(const std::string& name, Index taps, Index trace_samples) {
  fail(ErrorCode::bad_data,
       "{} has {} samples and the traces {}, which leaves no time to listen; pass --sweep-length "
       "SECONDS if the sweep ends earlier, or choose the lags with --listen or --lags",
       name, taps, trace_samples);
}

bool fills_record(const Pilot& pilot, const io::FileDescription& traces,
                  std::optional<double> interval_us) {
  const Index taps = std::ssize(pilot.samples);
  const Index spare = traces.samples - taps;
  if (spare <= 0) return taps > 1;
  const bool is_padded = taps - count_before_trailing_zeros(pilot) > spare;
  return (is_padded && 10 * spare < traces.samples) ||
         (leaves_no_time(taps, traces.samples) && length_by_headers(pilot, traces, interval_us));
}

void cut_to_sweep(Pilot& pilot, const io::FileDescription& traces,
                  std::optional<double> interval_us) {
  if (const std::optional<Index> length = length_by_headers(pilot, traces, interval_us)) {
    pilot.samples.resize(*length);
    return;
  }
  const Index live = count_before_trailing_zeros(pilot);
  if (live == 0) return;
  // One zero is only the end of a taper.
  if (leaves_no_time(live + 1, traces.samples)) {
    const bool has_length = interval_us && pilot.sweep.length_ms() + traces.sweep.length_ms() > 0;
    refuse_long_pilot(
        pilot.name + (has_length ? ", which the sweep length in the headers does not fit," : ""),
        std::ssize(pilot.samples), traces.samples);
  }
  pilot.samples.resize(live);
}

void cut_to_length(Pilot& pilot, double seconds, double interval_us) {
  const Index taps = std::ssize(pilot.samples);
  if (samples_in(seconds, interval_us, "a sweep length") > taps + 1 + taps / 10) {
    fail(ErrorCode::invalid_argument,
         "expected a --sweep-length within the {:g} s of {}, but got {:g} s; give it in seconds",
         (taps - 1) * interval_us / 1e6, pilot.name, seconds);
  }
  pilot.samples.resize(samples_until(pilot, seconds, interval_us));
}

void apply_delay(Pilot& pilot, Index delay) {
  const Index length = std::ssize(pilot.samples);
  if (delay >= length || delay < length - io::kMostSamples) {
    fail(ErrorCode::invalid_argument,
         "expected a --sweep-delay that leaves 1 to {} samples of the pilot's {}, but got {}",
         io::kMostSamples, length, delay);
  }
  if (delay > 0) pilot.samples.erase(pilot.samples.begin(), pilot.samples.begin() + delay);
  if (delay < 0) pilot.samples.insert(pilot.samples.begin(), -delay, 0.0);
}

template <class T>
std::vector<T> live_samples(const Pilot& pilot) {
  std::vector<T> samples(pilot.samples.begin(), pilot.samples.end());
  const auto bad = std::ranges::find_if(samples, [](T sample) { return !std::isfinite(sample); });
  if (bad != samples.end()) {
    fail(ErrorCode::bad_data, "sample {} of {} is not finite; repair it, or use another pilot",
         bad - samples.begin() + 1, pilot.name);
  }
  if (std::ranges::all_of(samples, [](T sample) { return sample == 0; })) {
    fail(ErrorCode::bad_data, "{} is empty: it is dead or all zeros; use a live pilot", pilot.name);
  }
  return samples;
}

template std::vector<float> live_samples(const Pilot&);
template std::vector<double> live_samples(const Pilot&);

}  // namespace lagwise::seismic
