// A pilot against the sweep that the headers state.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "survey/frequencies.hpp"
#include "survey/pilot_faults.hpp"

namespace lagwise::survey {
namespace {

using formats::SweepFields;

constexpr int kLinear = 1;
constexpr int kExponential = 3;
constexpr int kOtherLaw = 4;

// A typed sweep's own fields are no evidence for it.
SweepFields fields_for(const PilotEvidence& shot) {
  const SweepFields& stated = shot.stated;
  const bool is_blank = stated.start_hz == 0 && stated.end_hz == 0 && stated.length_ms == 0;
  return is_blank && shot.pilot->origin != Pilot::Origin::typed ? shot.pilot->sweep : stated;
}

std::string band_text(double start_hz, double end_hz) {
  return fmt::format("{:.0f} to {:.0f} Hz", start_hz, end_hz);
}

Verdict fault_in_length(const UsedPilot& pilot, double length, const PilotSetting& setting) {
  const Signal& signal = pilot.signal;
  const Pilot& source = *pilot.source;
  const bool is_typed = source.origin == Pilot::Origin::typed;
  const double slack = is_typed ? 2 + 1 / setting.step_ms() : 0.02 * length + 16;
  // A sweep may start late, and a mute may hide its start.
  const double longest = signal.end.outer - std::min<double>(signal.start.outer, pilot.zero);
  const double shortest = is_typed ? signal.size() : signal.duration();
  const double needed =
      std::min(length, setting.changes.cut_seconds.value_or(HUGE_VAL) * 1000 / setting.step_ms());
  const bool is_long = shortest > length + slack;
  if (!is_long && longest >= needed - slack) return std::nullopt;
  const double seen = is_typed ? signal.size() - 1 : signal.end.outer - signal.start.outer;
  const std::string replace = advice_to_replace(source);
  return PilotFault{
      fmt::format("lasts {}, but the headers state a sweep length of {}", setting.time(seen),
                  setting.time(length)),
      is_long && !is_typed ? replace + ", or cut it with `sweep-length SECONDS`" : replace};
}

Verdict fault_in_band(const UsedPilot& pilot, const SweepFields& stated,
                      std::optional<double> length, const PilotSetting& setting) {
  const Signal& signal = pilot.signal;
  const Pilot& source = *pilot.source;
  const double rate = 1000 / setting.step_ms();
  const auto is_possible = [&](int hz) { return hz > 0 && hz <= rate / 2; };
  const bool has_start = is_possible(stated.start_hz), has_end = is_possible(stated.end_hz);
  if ((!has_start && !has_end) || signal.duration() < Frequencies::kFewestSamples) {
    return std::nullopt;
  }
  const auto fault = [&](const std::string& seen) {
    return PilotFault{fmt::format("{}, but the headers state a sweep from {}", seen,
                                  band_text(stated.start_hz, stated.end_hz)),
                      advice_to_replace(source)};
  };
  const Frequencies frequencies(signal);
  const double start = stated.start_hz / rate, end = stated.end_hz / rate, hertz = 1 / rate;
  const bool lacks_end = pilot.is_cut && !(length && signal.size() - pilot.zero >= *length);
  if (!frequencies.is_chirp()) {
    if (!has_start || !has_end) return std::nullopt;
    const Range band = frequencies.main_band(), wanted{std::min(start, end), std::max(start, end)};
    const double width = wanted.high - wanted.low;
    const double slack = 0.05 * width + hertz + frequencies.resolution();
    if (wanted.holds(band.low, slack) && wanted.holds(band.high, slack) &&
        (lacks_end || band.high - band.low > 0.3 * width)) {
      return std::nullopt;
    }
    return fault("has its energy from " + band_text(band.low * rate, band.high * rate));
  }

  Range first = frequencies.between(signal.start.outer - 1, signal.start.inner + signal.precision);
  Range last = frequencies.between(signal.end.inner - signal.precision, signal.end.outer);
  const std::string seen = band_text((first.low + first.high) / 2 * rate,  //
                                     (last.low + last.high) / 2 * rate);
  const bool is_exact = source.origin == Pilot::Origin::typed && !pilot.is_cut;
  if (is_exact) {
    if ((!has_start || source.sweep.start_hz == stated.start_hz) &&
        (!has_end || source.sweep.end_hz == stated.end_hz)) {
      return std::nullopt;
    }
    const auto at = [&](double time) {
      const Range range = frequencies.between(time, time);
      return Range{(range.low + range.high) / 2, (range.low + range.high) / 2};
    };
    first = at(0);
    last = at(signal.size() - 1);
  }
  if (lacks_end) (frequencies.rises() ? last.high : last.low) = frequencies.rises() ? 0.5 : 0;
  // Fields hold whole hertz, which some writers round and others truncate.
  const double middle = (is_exact ? 0.1 : 0.25) * hertz, slack = (is_exact ? 0.6 : 0.75) * hertz;
  if ((has_start && !first.holds(start + middle, slack)) ||
      (has_end && !last.holds(end + middle, slack))) {
    return fault("runs from about " + seen);
  }
  constexpr double kPlainlyCurved = 0.08;
  if (stated.law == kLinear && frequencies.curvature() > kPlainlyCurved) {
    return PilotFault{"is not linear, but the headers state a linear sweep",
                      advice_to_replace(source)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> stated_length(const PilotEvidence& shot, const PilotSetting& setting) {
  // Some writers put seconds in the field.
  constexpr int kLongestInSeconds = 64;
  const int length_ms = fields_for(shot).length_ms;
  const double length = length_ms / setting.step_ms();
  const bool leaves_no_time = shot.samples > 0 && length > 0.99 * shot.samples;
  if (!setting.interval_us || length_ms <= kLongestInSeconds || leaves_no_time) return std::nullopt;
  return length;
}

Verdict fault_by_headers(const UsedPilot& pilot, const PilotEvidence& shot,
                         const PilotSetting& setting) {
  if (!setting.interval_us) return std::nullopt;
  const Pilot& source = *pilot.source;
  const SweepFields stated = fields_for(shot);
  const std::optional<double> length = stated_length(shot, setting);
  if (Verdict fault = length ? fault_in_length(pilot, *length, setting) : std::nullopt) {
    return fault;
  }
  if (source.origin == Pilot::Origin::typed && source.sweep.law == kLinear &&
      stated.law > kLinear && stated.law <= kOtherLaw) {
    const char* law = stated.law == kOtherLaw      ? "nonlinear"
                      : stated.law == kExponential ? "exponential"
                                                   : "parabolic";
    return PilotFault{fmt::format("is linear, but the headers state that the sweep was {}", law),
                      advice_to_replace(source)};
  }
  return fault_in_band(pilot, stated, length, setting);
}

}  // namespace lagwise::survey
