// The filters that deconvolve records by their ground forces, and separate vibrators.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/integers.hpp"
#include "steps/spectrum.hpp"
#include "steps/spot_check.hpp"

namespace lagwise::steps {

/// One vibrator's force in one record, or the sum of a fleet's.
struct Force {
  std::vector<double> samples;
  /// The time of its first sample after the pilot's first, in samples.
  double delay = 0;
};

/// With P the pilot's spectrum, and G the forces' as a matrix of records by vibrators, the records
/// X become Y = |P|^2 (G^H G + floor max(trace(G^H G)) / V I)^-1 G^H X at each frequency.
class ForceFilters {
 public:
  /// `forces` go record by record. `taps` are those that will be asked for, counted from the
  /// pilot's first sample.
  ForceFilters(const Transforms& transforms, std::span<const double> pilot,
               std::vector<Force> forces, Index vibrators, double floor, detail::IndexRange taps);

  /// What one record is correlated with, for its part of one vibrator's output.
  std::vector<double> taps(Index record, Index vibrator) const;
  /// Checks a few bins and taps by sums that use no transform and no factorisation.
  void check(Index record, Index vibrator, std::span<const double> taps, Judge& judge) const;

 private:
  std::vector<Complex> transform_forces() const;
  Spectrum response(Index record, Index vibrator) const;

  const Transforms& transforms_;
  /// Scaled, so that their powers stay in range.
  std::vector<double> pilot_;
  std::vector<Force> forces_;
  /// Takes that scaling out of the taps.
  double gain_ = 1;
  Index vibrators_;
  Index records_;
  detail::IndexRange taps_;
  Index points_;
  double floor_;
  double damping_ = 0;
  /// [bin][vibrator][record]
  std::vector<Complex> weights_;
};

/// How a force compares with the pilot.
struct ForceMeasure {
  /// From 0 to 1, at the best lag and phase.
  double likeness = 0;
  /// By which the force is later, in samples.
  double lag = 0;
  /// The share of the pilot's energy that lies where the force has some too.
  double coverage = 0;
  /// In cycles per sample: a frequency that is far stronger than the pilot explains, as hum is.
  std::optional<double> line;
  /// Its amplitude in its weakest sixteenth of the sweep, as a share of that in the strongest.
  double weakest = 0;
  /// Their analytic correlation, which is circular and has every second lag, and its peak.
  std::vector<Complex> correlation;
  Index peak = 0;
};

ForceMeasure measure_force(const Transforms& transforms, std::span<const double> pilot,
                           const Force& force);

/// For each vibrator, the share of its code that no mix of the others' codes matches: 1 for
/// orthogonal codes, and 0 for those that cannot separate. `forces` go record by record.
std::vector<double> distinct_shares(std::span<const ForceMeasure> forces, Index vibrators);

}  // namespace lagwise::steps
