// Whether a pilot is the sweep that was shot, by all that the job knows.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "survey/pilot.hpp"

namespace lagwise::survey {

/// How a pilot compares with another recording of the sweep.
struct Likeness {
  /// From 0 to 1, at the best lag and phase.
  double likeness = 0;
  /// By which the other is later.
  double lag_ms = 0;
  double phase_degrees = 0;
};

/// What one shot tells of its sweep.
struct PilotEvidence {
  /// "shot 7 (from trace 49 of a.sgy)"
  std::string shot_name;
  /// As it came, before any cut, delay or flip. Shots that share a pilot share this pointer.
  std::shared_ptr<const Pilot> pilot;
  /// By the headers of the shot's data, or else of its file.
  formats::SweepFields stated;
  /// The shot's live traces of codes 6 and 21, apart from the pilot itself.
  std::vector<Pilot> references;
  /// Its live traces of code 20, if nothing else that it recorded vouches for the pilot.
  std::vector<Pilot> forces;
  /// Only in the first shots, for a recorded pilot that is marked as data: the traces around it.
  std::vector<Pilot> neighbours;
  /// The length of the shot's traces.
  Index samples = 0;
};

/// What the user does to every pilot. A difference that one of these mends is no conflict.
struct PilotChanges {
  /// Only this much of the pilot is used, from its time zero.
  std::optional<double> cut_seconds;
  Index delay_samples = 0;
  bool flips_polarity = false;
  bool circular = false;
  /// The pilot's place in each shot, from 1, or 0. It chooses among any that are marked as pilots.
  Index named_channel = 0;
  /// The sweeps' phases are rotated on purpose, and only the pilot's power spectrum is used.
  bool has_coded_phases = false;
};

class PilotCheck {
 public:
  /// `first_shots` are up to eight from the start of the input, sound or not. What most of them
  /// have in common is taken as usual.
  PilotCheck(std::optional<double> interval_us, const PilotChanges& changes,
             const std::vector<PilotEvidence>& first_shots);
  ~PilotCheck();

  /// Throws `bad_data`, with what was seen and the option that settles it, unless the pilot is the
  /// shot's sweep. The verdict depends on nothing else, and any threads may ask for it.
  void check(const PilotEvidence& shot) const;

  /// Whether the shot has recorded a sweep besides its pilot.
  bool has_reference(const PilotEvidence& shot) const;

  /// For the shot log: against the shot's reference, or else the usual pilot that is most like it.
  /// Nothing if there is neither, or if the pilot is empty or not finite.
  std::optional<Likeness> measure(const PilotEvidence& shot) const;

 private:
  struct State;
  std::unique_ptr<const State> state_;
};

}  // namespace lagwise::survey
