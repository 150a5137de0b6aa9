#include "qc/digest.hpp"

#include <algorithm>

namespace lagwise::qc {

void LevelBin::merge(const LevelBin& other) {
  live += other.live;
  sum += other.sum;
  lowest = std::min(lowest, other.lowest);
  highest = std::max(highest, other.highest);
  worst = std::max(worst, other.worst);
}

void FurtherShot::merge(FurtherShot& other) {
  traces += other.traces;
  columns.merge(other.columns);
  auxiliary.merge(other.auxiliary);
}

void Digest::count_in_shot(const ShotRank& rank, Index more_traces) {
  if (more_traces == 0) return;
  if (traces_in_drawn_shot == 0 || rank < drawn_shot) {
    drawn_shot = rank;
    traces_in_drawn_shot = 0;
  }
  if (rank == drawn_shot) traces_in_drawn_shot += more_traces;
}

Index Digest::count_of(Health fault) const {
  return faults.contains(fault) ? faults.at(fault).count : 0;
}

void Digest::merge(Digest& other) {
  traces += other.traces;
  auxiliary += other.auxiliary;
  shortest = std::min(shortest, other.shortest);
  longest = std::max(longest, other.longest);
  lowest_shot = std::min(lowest_shot, other.lowest_shot);
  highest_shot = std::max(highest_shot, other.highest_shot);
  count_in_shot(other.drawn_shot, other.traces_in_drawn_shot);
  columns.merge(other.columns);
  openings.merge(other.openings);
  strips.merge(other.strips);
  for (auto& [reason, shot] : other.further) further[reason].merge(shot);
  spectra.merge(other.spectra);
  levels.merge(other.levels);
  strongest.merge(other.strongest);
  for (auto& [fault, list] : other.faults) {
    faults[fault].count += list.count;
    faults[fault].first.merge(list.first);
  }
}

}  // namespace lagwise::qc
