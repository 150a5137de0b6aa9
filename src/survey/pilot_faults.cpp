#include "survey/pilot_faults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "survey/flat.hpp"
#include "survey/frequencies.hpp"

namespace lagwise::survey {
namespace {

using formats::Role;

constexpr double kLeastLikeness = 0.85;
constexpr double kMostPhaseDegrees = 15;
constexpr double kLeastForceLikeness = 0.5;
constexpr double kMostForceDegrees = 60;

const char* name_of_other_signal(Role role) {
  switch (role) {
    case Role::time_break:
      return "a time break";
    case Role::uphole:
      return "an uphole trace";
    case Role::timing:
      return "a timing trace";
    case Role::water_break:
      return "a water break";
    default:
      return nullptr;
  }
}

bool is_recorded(const Pilot& pilot) { return pilot.origin == Pilot::Origin::recorded; }

bool fills_record(const Pilot& pilot, Index trace_samples) {
  const Index more = std::ssize(pilot.samples) - trace_samples;
  return is_recorded(pilot) || (more >= 0 && 100 * more < trace_samples);
}

// A pilot against one reference.
struct Comparison {
  const Pilot* reference = nullptr;
  Match match;
  Verdict fault;
};

Verdict difference(const UsedPilot& pilot, const UsedPilot& reference, const Match& found,
                   const PilotSetting& setting) {
  const std::string& name = reference.source->name;
  const PilotChanges& changes = setting.changes;
  const bool is_typed = pilot.source->origin == Pilot::Origin::typed;
  const std::string replace = is_recorded(*pilot.source)
                                  ? advice_to_replace(*pilot.source)
                                  : "use the recorded pilots with `sweep-channel N`";
  if (found.likeness < kLeastLikeness) {
    return PilotFault{fmt::format("is unlike {}: their likeness is {:.2f}", name, found.likeness),
                      replace};
  }
  const bool is_timed_as_it_is = std::abs(found.lag) <= kMostLag && setting.delay_mends != true;
  const bool is_timed_by_delay =
      std::abs(found.lag + changes.delay_samples) <= kMostLag && setting.delay_mends != false;
  if (!is_timed_as_it_is && !is_timed_by_delay) {
    return PilotFault{
        fmt::format("is {} {} than {}", setting.time(std::abs(found.lag)),
                    found.lag > 0 ? "earlier" : "later", name),
        fmt::format("{}, or move it with `sweep-delay {}`", replace, std::lround(-found.lag))};
  }
  const double phase = std::abs(found.phase_degrees);
  const bool is_reversed = phase >= 180 - kMostPhaseDegrees;
  if (!changes.has_coded_phases && !(phase <= kMostPhaseDegrees && setting.flip_mends != true) &&
      !(is_reversed && changes.flips_polarity && setting.flip_mends != false)) {
    std::string advice = replace;
    if (is_reversed && !changes.flips_polarity) {
      advice += ", or pass `flip-polarity` if every shot is like this";
    } else if (is_typed) {
      advice += fmt::format(", or add {:.0f} to `phase`", found.phase_degrees);
    }
    const bool was_flipped = phase <= kMostPhaseDegrees;
    return PilotFault{fmt::format("differs in phase by {:.0f} degrees from {}",
                                  was_flipped ? 180 - phase : phase, name),
                      advice};
  }
  // Both ends, on the pilot's samples.
  const double shift = found.lag + reference.zero - pilot.zero;
  const Signal &ours = pilot.signal, &theirs = reference.signal;
  const double slack = 0.02 * ours.duration() + 4;
  const bool is_longer = ours.end.inner > theirs.end.outer - shift + slack && theirs.falls_quiet();
  if (is_longer || theirs.end.inner - shift > ours.end.outer + slack) {
    return PilotFault{
        fmt::format("ends at {}, but {} at {}", setting.time(ours.end.inner - pilot.zero), name,
                    setting.time(theirs.end.inner - reference.zero)),
        "one of them was cut short, so " + replace +
            ", or keep what they share with `sweep-length SECONDS`"};
  }
  return std::nullopt;
}

std::vector<Comparison> compare_with_references(const UsedPilot& pilot, const PilotEvidence& shot,
                                                const PilotSetting& setting) {
  std::vector<Comparison> comparisons;
  for (const Pilot& each : shot.references) {
    if (!is_finite(each)) continue;
    const UsedPilot reference(each, setting);
    Match found = match(pilot.signal, reference.signal);
    // A dead reference says nothing of the sweep.
    if (found.likeness < kLeastLikeness && fault_in_itself(reference, shot.samples, setting)) {
      continue;
    }
    found.lag += pilot.zero - reference.zero;
    comparisons.push_back({&each, found, difference(pilot, reference, found, setting)});
  }
  std::ranges::stable_sort(comparisons, std::greater{}, [](const Comparison& each) {
    return each.match.likeness + (each.fault ? 0 : 1);
  });
  return comparisons;
}

}  // namespace

std::string PilotSetting::time(double samples) const {
  if (!interval_us) return fmt::format("{:.0f} samples", samples);
  const double ms = samples * step_ms();
  return std::abs(ms) < 999.5 ? fmt::format("{:.3g} ms", ms) : fmt::format("{:.2f} s", ms / 1000);
}

UsedPilot::UsedPilot(const Pilot& pilot, const PilotSetting& setting)
    : source(&pilot),
      signal(pilot.samples),
      zero(-pilot.delay_ms / setting.step_ms()),
      falls_quiet(signal.falls_quiet()) {
  if (!setting.changes.cut_seconds) return;
  const double kept = std::max(zero, 0.0) + *setting.changes.cut_seconds * 1000 / setting.step_ms();
  is_cut = kept >= 0 && kept + 2 < signal.end.outer;
  if (is_cut) signal = Signal(std::span(pilot.samples).first(std::lround(kept) + 1));
}

bool is_finite(const Pilot& pilot) {
  return std::ranges::all_of(pilot.samples, [](double x) { return std::isfinite(x); });
}

std::string advice_to_replace(const Pilot& pilot) {
  switch (pilot.origin) {
    case Pilot::Origin::typed:
      return "correct the sweep, or give the one that was shot with `sweep FILE`";
    case Pilot::Origin::file:
      return "give the sweep that was shot with `sweep FILE`";
    default:
      return "name the sweep's trace with `sweep-channel N` or give it with `sweep FILE`";
  }
}

Verdict fault_in_itself(const UsedPilot& pilot, Index trace_samples, const PilotSetting& setting) {
  const Pilot& source = *pilot.source;
  const Signal& signal = pilot.signal;
  const auto fault = [&](const std::string& seen) {
    return PilotFault{seen, advice_to_replace(source)};
  };
  if (const char* other = name_of_other_signal(source.role())) {
    return fault(fmt::format("is {}, by its trace identification code {}", other, source.code));
  }
  if (source.origin == Pilot::Origin::typed) return std::nullopt;
  // A short signal in a file is a filter, and may be of any shape.
  const bool is_short = signal.size() < Frequencies::kFewestSamples;
  if (is_short && !is_recorded(source)) return std::nullopt;
  if (is_flat(source.samples)) {
    return fault("is stuck at one value");
  }
  if (is_short) return std::nullopt;
  if (!signal.oscillates()) {
    return fault("is a spike, a step or a pulse like a time break, and no sweep");
  }
  if (!pilot.falls_quiet && fills_record(source, trace_samples) && !setting.changes.circular &&
      signal.duration() >= Frequencies::kFewestSamples && !Frequencies(signal).is_chirp()) {
    return fault("is noise or hum: it never falls quiet, and its frequency does not sweep");
  }
  return std::nullopt;
}

Verdict fault_as_geophone(const UsedPilot& pilot, const PilotEvidence& shot,
                          const PilotSetting& setting) {
  const Pilot& source = *pilot.source;
  const Signal& signal = pilot.signal;
  if (source.role() != Role::seismic || !fills_record(source, shot.samples)) return std::nullopt;
  const auto fault = [&](const std::string& seen) {
    return PilotFault{"looks like a geophone's trace: " + seen, advice_to_replace(source)};
  };
  // A file's pilot may have been padded in front, but not with noise.
  const bool is_noisy = signal.noise > 1e-3;
  const double late = signal.start.outer - std::max(pilot.zero, 0.0) -
                      std::max<Index>(setting.changes.delay_samples, 0);
  constexpr double kLatestMs = 30;
  if (late > std::max(kLatestMs / setting.step_ms(), 4.0) && (is_recorded(source) || is_noisy)) {
    return fault("it is marked as data, and starts only after " +
                 setting.time(signal.start.inner - pilot.zero));
  }
  if (signal.duration() < Frequencies::kFewestSamples) return std::nullopt;
  for (const Pilot& each : shot.neighbours) {
    if (!is_finite(each)) continue;
    const UsedPilot neighbour(each, setting);
    const Match found = match(signal, neighbour.signal);
    // Another band at the same rate also matches at a lag, but its energy comes no earlier.
    if (found.likeness > 0.5 && found.lag < -1.5 &&
        neighbour.signal.centre - signal.centre < found.lag / 2) {
      return fault(
          fmt::format("{} holds the same sweep {} earlier", each.name, setting.time(-found.lag)));
    }
  }
  return std::nullopt;
}

Verdict fault_by_references(const UsedPilot& pilot, const PilotEvidence& shot,
                            const PilotSetting& setting) {
  const Pilot& source = *pilot.source;
  std::vector<Comparison> comparisons = compare_with_references(pilot, shot, setting);
  const bool is_marked = formats::TraceInfo{.code = source.code}.is_reference();
  const auto is_rival = [&](const Comparison& each) {
    return is_recorded(source) && each.fault &&
           (each.reference->role() == source.role() ||
            (source.role() == Role::seismic && each.reference->role() == Role::sweep));
  };
  if (is_marked && setting.changes.named_channel > 0) {
    // The user has chosen among the fleets' pilots, and the others' references are theirs.
    if (std::ranges::any_of(comparisons, is_rival)) return std::nullopt;
  } else if (const auto rival = std::ranges::find_if(comparisons, is_rival);
             rival != comparisons.end() && (is_marked || comparisons.front().fault)) {
    rival->fault->is_one_of_two = true;
    return rival->fault;
  }
  return comparisons.empty() ? std::nullopt : comparisons.front().fault;
}

std::vector<std::pair<const Pilot*, Match>> match_with_forces(const UsedPilot& pilot,
                                                              const PilotEvidence& shot,
                                                              const PilotSetting& setting) {
  std::vector<std::pair<const Pilot*, Match>> matches;
  for (const Pilot& each : shot.forces) {
    if (!is_finite(each)) continue;
    const UsedPilot force(each, setting);
    const Match found = match(pilot.signal, force.signal);
    if (found.likeness < kLeastForceLikeness && fault_in_itself(force, shot.samples, setting))
      continue;
    matches.emplace_back(&each, found);
  }
  std::ranges::sort(matches, std::greater{}, [](const auto& each) { return each.second.likeness; });
  return matches;
}

bool is_near_in_phase(double degrees, double other_degrees) {
  return std::abs(std::remainder(degrees - other_degrees, 360)) < kMostForceDegrees;
}

Verdict fault_by_forces(const UsedPilot& pilot, const PilotEvidence& shot,
                        std::optional<double> usual_degrees, const PilotSetting& setting) {
  const auto matches = match_with_forces(pilot, shot, setting);
  if (matches.empty()) return std::nullopt;
  for (const auto& [force, found] : matches) {
    if (found.likeness >= kLeastForceLikeness &&
        is_near_in_phase(found.phase_degrees, usual_degrees.value_or(found.phase_degrees))) {
      return std::nullopt;
    }
  }
  const auto& [force, found] = matches.front();
  const std::string advice = advice_to_replace(*pilot.source) + ", or pass `ground-force`";
  if (found.likeness < kLeastForceLikeness || !usual_degrees) {
    return PilotFault{fmt::format("is unlike the ground force on {}: their likeness is {:.2f}",
                                  force->name, found.likeness),
                      advice};
  }
  return PilotFault{
      fmt::format("differs in phase from the ground force on {} by {:.0f} degrees, but in the "
                  "first shots by {:.0f}",
                  force->name, found.phase_degrees, *usual_degrees),
      advice};
}

std::optional<Match> match_with_references(const UsedPilot& pilot, const PilotEvidence& shot,
                                           const PilotSetting& setting) {
  const std::vector<Comparison> comparisons = compare_with_references(pilot, shot, setting);
  return comparisons.empty() ? std::nullopt : std::optional(comparisons.front().match);
}

}  // namespace lagwise::survey
