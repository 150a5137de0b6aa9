// What one shot shows to be wrong with its pilot.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "survey/likeness.hpp"
#include "survey/pilot_check.hpp"

namespace lagwise::survey {

/// Nothing if all is well.
struct PilotFault {
  /// It follows the pilot's name: "is a time break".
  std::string seen;
  /// It is followed by the offer to skip the check: "pass `flip-polarity`".
  std::string advice;
  bool is_one_of_two = false;
};
using Verdict = std::optional<PilotFault>;

/// What the checks need to know of the job.
struct PilotSetting {
  std::optional<double> interval_us;
  PilotChanges changes;
  /// Whether the user's flip and delay mend a difference from the references, or make one on
  /// purpose. They cannot do both in one job. Nothing if the first shots do not tell.
  std::optional<bool> flip_mends = std::nullopt;
  std::optional<bool> delay_mends = std::nullopt;

  /// Without an interval, samples count as milliseconds.
  double step_ms() const { return interval_us.value_or(1000) / 1000; }
  /// "0.25 s", or "125 samples" without an interval.
  std::string time(double samples) const;
};

/// A pilot or a reference, as far as the user's cut keeps it.
struct UsedPilot {
  /// `pilot` must be finite, and outlive this.
  UsedPilot(const Pilot& pilot, const PilotSetting& setting);

  const Pilot* source;
  Signal signal;
  /// The sample at time zero.
  double zero;
  /// The cut took off more than silence.
  bool is_cut = false;
  /// Before the cut.
  bool falls_quiet;
};

bool is_finite(const Pilot& pilot);

/// What to do about a pilot that is not the sweep.
std::string advice_to_replace(const Pilot& pilot);

/// Whether it can be a sweep at all: by its code, and by its samples alone.
Verdict fault_in_itself(const UsedPilot& pilot, Index trace_samples, const PilotSetting& setting);
/// Whether a pilot that is marked as data is a geophone's trace.
Verdict fault_as_geophone(const UsedPilot& pilot, const PilotEvidence& shot,
                          const PilotSetting& setting);
Verdict fault_by_headers(const UsedPilot& pilot, const PilotEvidence& shot,
                         const PilotSetting& setting);
Verdict fault_by_references(const UsedPilot& pilot, const PilotEvidence& shot,
                            const PilotSetting& setting);

/// With each of the shot's forces that holds a sweep, the most alike first.
std::vector<std::pair<const Pilot*, Match>> match_with_forces(const UsedPilot& pilot,
                                                              const PilotEvidence& shot,
                                                              const PilotSetting& setting);
/// A force is distorted, and its phase is a convention. So it shows only another sweep, or a phase
/// that is far from `usual_degrees`.
Verdict fault_by_forces(const UsedPilot& pilot, const PilotEvidence& shot,
                        std::optional<double> usual_degrees, const PilotSetting& setting);
bool is_near_in_phase(double degrees, double other_degrees);

/// The sweep's length by the headers, in samples. Nothing if they state none that can be true.
std::optional<double> stated_length(const PilotEvidence& shot, const PilotSetting& setting);

/// With the live reference that agrees best. The lag allows for both traces' delays.
std::optional<Match> match_with_references(const UsedPilot& pilot, const PilotEvidence& shot,
                                           const PilotSetting& setting);

/// In samples. A smaller lag is rounding.
inline constexpr double kMostLag = 0.6;

}  // namespace lagwise::survey
