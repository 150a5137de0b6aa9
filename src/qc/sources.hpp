// The pilots and the vibrators across the survey.
#pragma once

#include "qc/digest.hpp"
#include "survey/shot.hpp"

namespace lagwise::qc {

/// A vibrator is named for passing one of these.
inline constexpr survey::MeanAndPeak kPhaseLimit{10, 20};
inline constexpr survey::MeanAndPeak kDistortionLimit{0.3, 0.8};
/// Of the survey's median.
inline constexpr double kLeastForce = 0.7;

enum class Measure { likeness, lag, pilot_phase, phase, force, distortion };

/// The extremes of consecutive shots.
struct ShotBin {
  /// Further vibrators of a shot share the last curve.
  static constexpr int kMostVibrators = 6;

  Index shots = 0;
  /// The position and the number of the first.
  std::pair<Index, std::int32_t> first{std::numeric_limits<Index>::max(), 0};
  /// By the measure and the vibrator.
  std::map<std::pair<Measure, int>, std::pair<double, double>> ranges;

  void merge(const ShotBin& other);
};

struct PilotRow {
  std::int32_t shot = 0;
  survey::Likeness likeness;
  bool is_refused = false;
};

/// One sweep of one vibrator.
struct VibratorRow {
  std::int32_t shot = 0;
  /// Counted from 0 in its shot.
  int vibrator = 0;
  int channel = 0;
  survey::VibratorQuality quality;
};

/// Each is 1 at its limit, and larger beyond.
double phase_excess(const survey::VibratorQuality& quality);
double distortion_excess(const survey::VibratorQuality& quality);

/// The shot's claim to be the worst, if it has that measure.
std::optional<Digest::Claim> claim_of(const survey::Shot& shot, Reason reason);

/// Like a digest, it merges in any order.
struct Sources {
  /// A claim, and the vibrator.
  using Key = std::pair<Digest::Claim, int>;

  Bins<ShotBin> trend;

  Index pilots = 0;
  Index refused_pilots = 0;
  Lowest<Digest::Claim, PilotRow, 5> worst_pilots;

  Index sweeps = 0;
  bool has_coded_phases = false;
  /// The sweeps at each level of force: all that have one, and those that pass the other limits.
  std::map<Index, Index> forces;
  std::map<Index, Index> forces_of_sound;
  std::map<Reason, Lowest<Key, VibratorRow, 5>> worst_sweeps;
  /// The force trace of the first of each.
  std::map<Reason, Lowest<Key, std::vector<double>, 1>> worst_forces;

  void add(const survey::Shot& shot);
  void merge(Sources& other);

  /// 0 if no vibrator gave any.
  double median_force() const;
  bool is_weak(double force) const;
  /// The sweeps that pass a limit.
  Index faulty_sweeps() const;
};

}  // namespace lagwise::qc
