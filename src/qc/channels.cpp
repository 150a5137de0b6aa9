#include "qc/channels.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>

namespace lagwise::qc {
namespace {

using Trace = Channels::Trace;

// On each side. The reach finds as many of one component among three.
constexpr Index kNeighbours = 3;
constexpr Index kReach = 3 * kNeighbours;
constexpr double kFarDb = 12;
// Amplitudes may fall with the square of the offset.
constexpr double kSpreadingDb = 40;
// Neighbours that rise this much towards a trace show that the source is beside it.
constexpr double kRiseDb = 3;
constexpr double kSteepDb = 2;

/// The nearest first.
struct Flank {
  std::array<const Trace*, kNeighbours> traces{};
  Index count = 0;

  bool is_full() const { return count == kNeighbours; }
  double rise_db(Index i) const {
    return traces[i]->level_db.value_or(0) - traces[i + 1]->level_db.value_or(0);
  }
};

Flank flank_of(std::span<const Trace> run, Index at, Index direction) {
  Flank flank;
  const TraceName& name = run[at].name;
  for (Index i = at + direction;
       i >= 0 && i < std::ssize(run) && std::abs(i - at) <= kReach && !flank.is_full();
       i += direction) {
    if (run[i].name.shot != name.shot) break;
    // A node's file holds one receiver, at one time after another.
    if (name.point != 0 && run[i].name.point == name.point && run[i].name.line == name.line)
      continue;
    if (run[i].level_db && run[i].name.code == name.code) flank.traces[flank.count++] = &run[i];
  }
  return flank;
}

/// The dB by which it is stronger than most of a flank, or with a sign of -1 weaker, beyond what
/// their offsets could explain.
double excess_db(const Trace& trace, const Flank& flank, int sign) {
  const auto distance = [](const Trace& of) {
    return std::max(std::abs(of.name.offset * 1.0), 1.0);
  };
  std::array<double, kNeighbours> excesses{};
  excesses.fill(INFINITY);
  for (Index i = 0; i < flank.count; ++i) {
    const Trace& other = *flank.traces[i];
    excesses[i] = sign * (trace.level_db.value_or(0) - other.level_db.value_or(0));
    if (excesses[i] < kFarDb) continue;
    excesses[i] -=
        std::max(sign * kSpreadingDb * std::log10(distance(other) / distance(trace)), 0.0);
  }
  std::ranges::sort(excesses);
  return excesses[(flank.count - 1) / 2];
}

// Zeros that its neighbours have too are padding or a mute.
bool falls_silent_alone(const Trace& trace, std::span<const Flank> flanks) {
  constexpr double kLeastSilence = 0.25;
  return std::ranges::all_of(flanks, [&](const Flank& side) {
    return side.count == 0 ||
           std::ranges::any_of(std::span(side.traces).first(side.count), [&](const Trace* other) {
             return trace.silence >= kLeastSilence && other->silence < trace.silence / 4;
           });
  });
}

// It must stand out on both sides, since the level steps where one line of receivers ends.
std::optional<Diagnosis> compare_with_neighbours(std::span<const Trace> run, Index at) {
  const std::array flanks{flank_of(run, at, -1), flank_of(run, at, 1)};
  if (std::ranges::none_of(flanks, &Flank::is_full)) return std::nullopt;
  if (falls_silent_alone(run[at], flanks)) return Diagnosis{Symptom::stuck, run[at].silence};
  // At the end of a line, only one side rises.
  const bool is_beside_source =
      std::ranges::all_of(flanks,
                          [](const Flank& side) {
                            return !side.is_full() || side.rise_db(0) + side.rise_db(1) > kRiseDb;
                          }) ||
      std::ranges::any_of(flanks, [](const Flank& side) {
        return side.is_full() && std::min(side.rise_db(0), side.rise_db(1)) > kSteepDb;
      });
  for (const int sign : {1, -1}) {
    double excess = INFINITY;
    for (const Flank& flank : flanks) {
      if (flank.count > 0) excess = std::min(excess, excess_db(run[at], flank, sign));
    }
    if (excess < kFarDb || (sign > 0 && is_beside_source)) continue;
    return Diagnosis{sign > 0 ? Symptom::strong : Symptom::weak, excess};
  }
  return std::nullopt;
}

template <class Run>
void append(Run& run, Run& later) {
  std::ranges::move(later, std::back_inserter(run));
}

}  // namespace

void Suspect::merge(const Suspect& other) {
  traces += other.traces;
  if (std::pair(other.diagnosis.severity, worst.number) >
      std::pair(diagnosis.severity, other.worst.number)) {
    worst = other.worst;
    diagnosis = other.diagnosis;
  }
}

void Channels::add(Trace trace) {
  if (new_runs_.empty() || new_runs_.back().back().name.number + 1 != trace.name.number) {
    new_runs_.emplace_back();
  }
  new_runs_.back().push_back(std::move(trace));
}

void Channels::note(const TraceName& name, const Diagnosis& diagnosis) {
  const Key key = name.line != 0 || name.point != 0
                      ? Key{name.line, name.point, 0}
                      : Key{0, 0, name.channel != 0 ? name.channel : name.number};
  suspects_.add({key, diagnosis.symptom}, {1, name, diagnosis});
}

void Channels::merge(Channels& other) {
  suspects_.merge(other.suspects_);
  for (auto& [symptom, example] : other.examples) examples[symptom].merge(example);
  for (auto& [first, run] : other.runs_) new_runs_.push_back(std::move(run));
  compare();
}

void Channels::compare(bool is_final) {
  for (Run& run : std::exchange(new_runs_, {})) {
    if (auto later = runs_.extract(run.back().name.number + 1)) append(run, later.mapped());
    const auto next = runs_.lower_bound(run.front().name.number);
    if (next != runs_.begin() &&
        std::prev(next)->second.back().name.number + 1 == run.front().name.number) {
      Run earlier = std::move(runs_.extract(std::prev(next)).mapped());
      append(earlier, run);
      run = std::move(earlier);
    }
    compare(run, false);
    keep_what_is_needed(run);
  }
  if (!is_final) return;
  for (auto& [first, run] : std::exchange(runs_, {})) compare(run, true);
}

void Channels::compare(Run& run, bool is_final) {
  const Index margin = is_final ? 0 : kReach;
  for (Index i = margin; i < std::ssize(run) - margin; ++i) {
    if (std::exchange(run[i].is_compared, true) || !run[i].level_db) continue;
    if (const auto diagnosis = compare_with_neighbours(run, i)) note(run[i].name, *diagnosis);
  }
}

// Only the ends of a run can still lack neighbours.
void Channels::keep_what_is_needed(Run& run) {
  const auto keep = [&](auto begin, auto end) {
    if (std::all_of(begin, end, std::mem_fn(&Trace::is_compared))) return;
    const Index first = begin->name.number;
    runs_[first].assign(std::make_move_iterator(begin), std::make_move_iterator(end));
  };
  if (std::ssize(run) <= 4 * kReach) {
    keep(run.begin(), run.end());
  } else {
    keep(run.begin(), run.begin() + 2 * kReach);
    keep(run.end() - 2 * kReach, run.end());
  }
}

}  // namespace lagwise::qc
