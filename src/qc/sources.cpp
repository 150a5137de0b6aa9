#include "qc/sources.hpp"

#include <algorithm>
#include <cmath>

namespace lagwise::qc {
namespace {

using survey::MeanAndPeak;
using survey::VibratorQuality;

constexpr double kLevelsInDecade = 1000;

Index level_of(double force) { return std::llround(kLevelsInDecade * std::log10(force)); }

double excess(const MeanAndPeak& value, const MeanAndPeak& limit) {
  return std::max(value.mean / limit.mean, value.peak / limit.peak);
}

/// The lowest is the worst.
double score_of(const VibratorQuality& quality, Reason reason) {
  if (reason == Reason::force) return quality.force.mean;
  return reason == Reason::phase ? -phase_excess(quality) : -distortion_excess(quality);
}

}  // namespace

double phase_excess(const VibratorQuality& quality) {
  return excess(quality.phase_degrees, kPhaseLimit);
}

double distortion_excess(const VibratorQuality& quality) {
  return excess(quality.distortion.value_or(MeanAndPeak{}), kDistortionLimit);
}

std::optional<Digest::Claim> claim_of(const survey::Shot& shot, Reason reason) {
  const survey::ShotCheck& check = shot.check;
  if (reason == Reason::pilot) {
    if (!check.pilot && !check.is_pilot_refused) return std::nullopt;
    const double likeness = check.pilot.value_or(survey::Likeness{}).likeness;
    return Digest::Claim{check.is_pilot_refused ? likeness - 2 : likeness, shot.first};
  }
  std::optional<Digest::Claim> worst;
  for (const survey::VibratorCheck& vibrator : check.vibrators) {
    const Digest::Claim claim{score_of(vibrator.quality, reason), shot.first};
    worst = std::min(worst.value_or(claim), claim);
  }
  return worst;
}

void ShotBin::merge(const ShotBin& other) {
  shots += other.shots;
  first = std::min(first, other.first);
  for (const auto& [key, range] : other.ranges) {
    auto& [lowest, highest] = ranges.try_emplace(key, range).first->second;
    lowest = std::min(lowest, range.first);
    highest = std::max(highest, range.second);
  }
}

void Sources::add(const survey::Shot& shot) {
  const survey::ShotCheck& check = shot.check;
  ShotBin bin{1, {shot.first, shot.number}};
  const auto plot = [&](Measure measure, int vibrator, double value) {
    bin.merge(
        {.ranges = {{{measure, std::min(vibrator, ShotBin::kMostVibrators - 1)}, {value, value}}}});
  };
  if (const std::optional<Digest::Claim> claim = claim_of(shot, Reason::pilot)) {
    const survey::Likeness likeness = check.pilot.value_or(survey::Likeness{});
    ++pilots;
    refused_pilots += check.is_pilot_refused ? 1 : 0;
    worst_pilots.add(*claim, {shot.number, likeness, check.is_pilot_refused});
    plot(Measure::likeness, 0, likeness.likeness);
    plot(Measure::lag, 0, likeness.lag_ms);
    plot(Measure::pilot_phase, 0, likeness.phase_degrees);
  }
  has_coded_phases |= check.has_coded_phases;
  for (int vibrator = 0; vibrator < std::ssize(check.vibrators); ++vibrator) {
    const auto& [force, quality] = check.vibrators[vibrator];
    ++sweeps;
    if (quality.force.mean > 0) {
      ++forces[level_of(quality.force.mean)];
      if (std::max(phase_excess(quality), distortion_excess(quality)) <= 1) {
        ++forces_of_sound[level_of(quality.force.mean)];
      }
      plot(Measure::phase, vibrator, quality.phase_degrees.mean);
    }
    plot(Measure::force, vibrator, quality.force.mean);
    if (quality.distortion) plot(Measure::distortion, vibrator, quality.distortion->mean);
    for (const Reason reason : {Reason::phase, Reason::distortion, Reason::force}) {
      const Key key{{score_of(quality, reason), shot.first}, vibrator};
      if (!worst_sweeps[reason].bar().admits(key)) continue;
      worst_sweeps[reason].add(key, {shot.number, vibrator, force.channel, quality});
      worst_forces[reason].add(key, force.samples);
    }
  }
  if (!bin.ranges.empty()) trend.add(shot.first + 1, bin);
}

void Sources::merge(Sources& other) {
  trend.merge(other.trend);
  pilots += other.pilots;
  refused_pilots += other.refused_pilots;
  worst_pilots.merge(other.worst_pilots);
  sweeps += other.sweeps;
  has_coded_phases |= other.has_coded_phases;
  for (const auto& [level, count] : other.forces) forces[level] += count;
  for (const auto& [level, count] : other.forces_of_sound) forces_of_sound[level] += count;
  for (auto& [reason, rows] : other.worst_sweeps) worst_sweeps[reason].merge(rows);
  for (auto& [reason, force] : other.worst_forces) worst_forces[reason].merge(force);
}

double Sources::median_force() const {
  Index total = 0;
  for (const auto& [level, count] : forces) total += count;
  Index below = 0;
  for (const auto& [level, count] : forces) {
    below += count;
    if (2 * below > total) return std::pow(10, level / kLevelsInDecade);
  }
  return 0;
}

bool Sources::is_weak(double force) const {
  return force == 0 || level_of(force) < level_of(kLeastForce * median_force());
}

Index Sources::faulty_sweeps() const {
  if (forces_of_sound.empty()) return sweeps;
  Index faulty = sweeps;
  for (auto sound = forces_of_sound.lower_bound(level_of(kLeastForce * median_force()));
       sound != forces_of_sound.end(); ++sound) {
    faulty -= sound->second;
  }
  return faulty;
}

}  // namespace lagwise::qc
