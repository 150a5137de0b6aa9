// A pilot against those of the first shots.
#pragma once

#include <optional>
#include <vector>

#include "survey/pilot_faults.hpp"

namespace lagwise::survey {

class UsualPilots {
 public:
  UsualPilots() = default;
  /// `pilots` show no fault in their own shots, and must outlive this.
  UsualPilots(const std::vector<const UsedPilot*>& pilots, const PilotSetting& setting);

  /// `has_stated_length`: its headers vouch for how long it is.
  Verdict fault(const UsedPilot& pilot, bool has_stated_length, const PilotSetting& setting) const;

  /// With the sweep that is most like it.
  std::optional<Match> best_match(const UsedPilot& pilot) const;

 private:
  /// Pilots that differ only in phase and level.
  struct Sweep {
    const UsedPilot* pilot;
    std::vector<float> quadrature;
    int shots = 1;
    /// It is no delayed or broken copy of another.
    bool is_sound = false;
  };

  Verdict fault_in_place(const Pilot& pilot, Index named_channel) const;
  Verdict fault_as_copy(const UsedPilot& pilot, bool has_stated_length,
                        const PilotSetting& setting) const;

  std::vector<const UsedPilot*> pilots_;
  /// The commonest first.
  std::vector<Sweep> sweeps_;
  double level_ = 0;
  double noise_ = 0;
};

}  // namespace lagwise::survey
