#include "qc/digest.hpp"

#include <algorithm>
#include <utility>

namespace lagwise::qc {
namespace {

constexpr Index kMostBins = 1024;

}  // namespace

void LevelBin::merge(const LevelBin& other) {
  live += other.live;
  sum += other.sum;
  lowest = std::min(lowest, other.lowest);
  highest = std::max(highest, other.highest);
  worst = std::max(worst, other.worst);
}

void Levels::widen_for(Index number) {
  Index factor = 1;
  while (number > kMostBins * width_ * factor) factor *= 2;
  if (factor == 1) return;
  width_ *= factor;
  for (const auto& [index, bin] : std::exchange(bins_, {})) bins_[index / factor].merge(bin);
}

void Levels::add(Index number, const LevelBin& bin) {
  widen_for(number);
  bins_[(number - 1) / width_].merge(bin);
}

void Levels::merge(const Levels& other) {
  for (const auto& [index, bin] : other.bins_) add((index + 1) * other.width_, bin);
}

LevelBin Levels::total() const {
  LevelBin total;
  for (const auto& [index, bin] : bins_) total.merge(bin);
  return total;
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
  spectra.merge(other.spectra);
  levels.merge(other.levels);
  strongest.merge(other.strongest);
  for (auto& [fault, list] : other.faults) {
    faults[fault].count += list.count;
    faults[fault].first.merge(list.first);
  }
}

}  // namespace lagwise::qc
