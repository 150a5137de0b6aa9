// What is measured of each shot's pilot and vibrators, for the shot log and the QC page.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "lagwise/job.hpp"
#include "survey/pilot_check.hpp"
#include "survey/vibrator_qc.hpp"

namespace lagwise::survey {

class Inputs;
struct Shot;

struct VibratorCheck {
  Pilot force;
  VibratorQuality quality;
};

struct ShotCheck {
  std::optional<Likeness> pilot;
  /// The pilot is not the sweep. The job went on because the user trusts it, or skips such shots.
  bool is_pilot_refused = false;
  /// In the order of the force traces.
  std::vector<VibratorCheck> vibrators;
  /// The vibrators' phases were rotated on purpose, so only their changes were measured.
  bool has_coded_phases = false;
};

/// Throws `bad_data` if the shot has none.
using ForceReader = std::function<std::vector<Pilot>(const Shot&)>;

/// Measures each of the shot's force traces against its own reference, if there are as many of
/// those, and otherwise against the first, or the pilot. The shot's traces must not be released
/// yet. Without `read_forces`, the forces are those of code 20.
std::vector<VibratorCheck> check_vibrators(const Shot& shot, const Inputs& inputs,
                                           double interval_us, bool has_coded_phases,
                                           const ForceReader& read_forces);

/// The shot log's columns: the mean and the peak over all its vibrators.
Facts vibrator_columns(const std::vector<VibratorCheck>& vibrators);

}  // namespace lagwise::survey
