#include "survey/usual_pilots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "survey/frequencies.hpp"

namespace lagwise::survey {
namespace {

constexpr double kSameSweep = 0.9;
constexpr double kMostLevelRatio = 100;

bool is_marked(const Pilot& pilot) { return formats::TraceInfo{.code = pilot.code}.is_reference(); }

bool is_unmarked_trace(const Pilot& pilot) {
  return pilot.origin == Pilot::Origin::recorded && !is_marked(pilot);
}

bool ends_before(const Signal& a, const Signal& b) {
  return a.end.outer + 0.02 * b.duration() + 4 < b.end.inner;
}

bool has_more_gaps(const Signal& a, const Signal& b) { return a.gap > b.gap + b.duration() / 40; }

bool is_same_sweep(const Signal& a, const Signal& b, const Match& found) {
  return found.likeness >= kSameSweep && std::abs(found.lag) <= kMostLag && !ends_before(a, b) &&
         !ends_before(b, a) && !has_more_gaps(a, b) && !has_more_gaps(b, a);
}

// A copy's lag is the move of its centre of energy, within this and kLagShare of the lag.
double centre_slack(const Signal& usual) { return 3 + 0.003 * usual.duration(); }
constexpr double kLagShare = 0.2;

bool starts_later(const Signal& a, const Signal& b) {
  return a.start.inner - b.start.inner > b.start.ramp / 4 + 4;
}

// Pseudo-random pilots are all unlike, and a full match with each would cost more than the shot.
// One that fills the same time can be a copy only at a few lags, where a short piece shows it.
Match match_if_related(const Signal& own, const Signal& usual, std::span<const float> quadrature) {
  constexpr Index kPiece = 256;
  const double moved = usual.centre - own.centre;
  const auto reach = [&](double move) {
    return std::lround(std::max(move + centre_slack(usual), 0.0) / (1 - kLagShare)) + 1;
  };
  const Index least = -reach(-moved), most = reach(moved), at = std::lround(own.centre);
  if (starts_later(own, usual) || ends_before(own, usual) || has_more_gaps(own, usual) ||
      most - least > 2 * kPiece || at + least < 0 || at + kPiece > own.size() ||
      at + most + kPiece > usual.size()) {
    return match(own, usual);
  }
  const auto piece = own.between(at, at + kPiece);
  const auto middle = usual.between(at + least, at + most + kPiece);
  const double piece_energy = dot(piece, piece);
  // A quiet piece may be mostly noise.
  if (4 * piece_energy * own.duration() < own.energy * kPiece) return match(own, usual);
  const double alike = 0.25 * piece_energy * dot(middle, middle) * kPiece / std::ssize(middle);
  for (Index from = at + least; from <= at + most; ++from) {
    const double in_phase = dot(piece, usual.between(from, from + kPiece));
    const double across = dot(piece, quadrature.subspan(from));
    if (in_phase * in_phase + across * across >= alike) return match(own, usual);
  }
  return {};
}

// Another band at the same rate also matches at a lag, but its energy does not move with it.
bool is_moved_copy(const UsedPilot& pilot, const UsedPilot& usual, const Match& found) {
  if (std::abs(found.lag) <= kMostLag ||
      std::abs(found.lag + pilot.zero - usual.zero) <= kMostLag) {
    return false;
  }
  const double moved = usual.signal.centre - pilot.signal.centre;
  const double slack = centre_slack(usual.signal) + kLagShare * std::abs(found.lag);
  if (found.likeness >= kSameSweep && std::abs(moved - found.lag) < slack) return true;
  // A geophone's several arrivals make it less alike, and later still.
  return is_unmarked_trace(*pilot.source) && found.likeness > 0.5 && found.lag < 0 &&
         usual.signal.duration() >= Frequencies::kFewestSamples &&
         starts_later(pilot.signal, usual.signal) && moved < found.lag / 2;
}

// Whether `part` is `whole` with some of it silent.
bool is_part_of(const Signal& part, const Signal& whole, const Match& found) {
  const double share = static_cast<double>(part.duration() - part.gap) / whole.duration();
  const auto shared = whole.between(std::min(part.start.inner, whole.size()),
                                    std::min(part.end.inner, whole.size()));
  const double expected = std::sqrt(std::min(share, dot(shared, shared) / whole.energy));
  // A narrow band tells its lag less sharply.
  return found.likeness > 0.85 * expected && std::abs(found.lag) < 2 / share;
}

}  // namespace

UsualPilots::UsualPilots(const std::vector<const UsedPilot*>& pilots, const PilotSetting& setting)
    : pilots_(pilots) {
  if (pilots.empty()) return;
  std::vector<double> levels, noises;
  for (const UsedPilot* pilot : pilots) {
    levels.push_back(pilot->signal.level);
    noises.push_back(pilot->falls_quiet ? pilot->signal.noise : 1);
    const auto same = std::ranges::find_if(sweeps_, [&](const Sweep& sweep) {
      const Signal& other = sweep.pilot->signal;
      return is_same_sweep(pilot->signal, other,
                           match_if_related(pilot->signal, other, sweep.quadrature));
    });
    if (same == sweeps_.end()) {
      sweeps_.push_back({pilot, quadrature_of(pilot->signal)});
    } else {
      ++same->shots;
    }
  }
  std::ranges::stable_sort(sweeps_, std::greater{}, &Sweep::shots);
  for (Sweep& sweep : sweeps_) sweep.is_sound = !fault_as_copy(*sweep.pilot, false, setting);
  // Of two, the louder and the cleaner is the live one.
  std::ranges::sort(levels);
  std::ranges::sort(noises);
  level_ = levels[levels.size() / 2];
  noise_ = noises[(noises.size() - 1) / 2];
}

// When a shot loses or gains a trace, another one takes the pilot's place.
Verdict UsualPilots::fault_in_place(const Pilot& pilot, Index named_channel) const {
  const auto count = [&](auto member, int value) {
    return std::ranges::count_if(
        pilots_, [&](const UsedPilot* each) { return each->source->*member == value; });
  };
  const auto is_usual_channel = [&](int channel) {
    const Index shots = count(&Pilot::channel, channel);
    return channel == named_channel || 2 * shots >= std::ssize(pilots_) ||
           shots > std::max<Index>(count(&Pilot::channel, pilot.channel), 1);
  };
  for (const UsedPilot* each : pilots_) {
    const Pilot& usual = *each->source;
    std::string seen;
    if (usual.role() != pilot.role() &&
        (is_marked(usual) || count(&Pilot::code, usual.code) >= count(&Pilot::code, pilot.code))) {
      seen = fmt::format("has trace identification code {}, but other shots' pilots have {}",
                         pilot.code, usual.code);
    } else if (usual.channel != pilot.channel && usual.channel != Pilot::kNoChannel &&
               pilot.channel != Pilot::kNoChannel && is_usual_channel(usual.channel)) {
      seen = fmt::format("is channel {}, but {} is channel {}", pilot.channel, usual.name,
                         usual.channel);
    } else {
      continue;
    }
    const bool is_copy = std::ranges::any_of(pilots_, [&](const UsedPilot* other) {
      return other->source->code == usual.code && other->source->channel == usual.channel &&
             is_near_copy(other->source->samples, pilot.samples, slack_for_copies(other->signal));
    });
    if (is_copy) return std::nullopt;
    return PilotFault{seen,
                      "its shot may have lost or gained a trace, so " + advice_to_replace(pilot)};
  }
  return std::nullopt;
}

Verdict UsualPilots::fault(const UsedPilot& pilot, bool has_stated_length,
                           const PilotSetting& setting) const {
  if (pilots_.empty()) return std::nullopt;
  const Pilot& source = *pilot.source;
  const Signal& signal = pilot.signal;
  const auto fault = [&](const std::string& seen) {
    return PilotFault{seen, advice_to_replace(source)};
  };
  const bool is_unmarked = is_unmarked_trace(source);
  if (is_unmarked) {
    if (Verdict found = fault_in_place(source, setting.changes.named_channel)) return found;
  }
  if (signal.level * kMostLevelRatio < level_ || signal.level > level_ * kMostLevelRatio) {
    return fault(fmt::format("{}: its level is {:.3g}, and that of other shots' pilots {:.3g}",
                             signal.level < level_ ? "is dead" : "is far too loud", signal.level,
                             level_));
  }
  const double noise = pilot.falls_quiet ? signal.noise : 1;
  if (noise > std::max(100 * noise_, is_unmarked ? 2e-3 : 0.5) &&
      source.origin == Pilot::Origin::recorded && !has_stated_length) {
    return fault("does not fall quiet after the sweep, as other shots' pilots do");
  }
  // Pseudo-random pilots are all unlike, so only this tells a geophone's trace among them.
  if (source.role() == formats::Role::seismic && is_unmarked &&
      noise > std::max(8 * noise_, 1e-4) && std::ranges::any_of(sweeps_, [&](const Sweep& sweep) {
        return starts_later(signal, sweep.pilot->signal);
      })) {
    return fault("looks like a geophone's trace: it is later and noisier than other shots' pilots");
  }
  const bool is_known = std::ranges::any_of(sweeps_, [&](const Sweep& sweep) {
    return sweep.is_sound && match_as_copy(signal, sweep.pilot->signal, sweep.quadrature);
  });
  return is_known ? std::nullopt : fault_as_copy(pilot, has_stated_length, setting);
}

Verdict UsualPilots::fault_as_copy(const UsedPilot& pilot, bool has_stated_length,
                                   const PilotSetting& setting) const {
  const Signal& signal = pilot.signal;
  const auto fault = [&](const std::string& seen) {
    return PilotFault{seen, advice_to_replace(*pilot.source)};
  };
  const bool is_unmarked = is_unmarked_trace(*pilot.source);
  std::vector<Match> matches;
  int own_shots = 0;
  for (const Sweep& sweep : sweeps_) {
    matches.push_back(match_if_related(signal, sweep.pilot->signal, sweep.quadrature));
    if (!is_same_sweep(signal, sweep.pilot->signal, matches.back())) continue;
    if (sweep.is_sound && sweep.pilot != &pilot) return std::nullopt;
    own_shots = std::max(own_shots, sweep.shots);
  }
  for (std::size_t i = 0; i < sweeps_.size(); ++i) {
    const UsedPilot& usual = *sweeps_[i].pilot;
    const Match& found = matches[i];
    const bool is_later = found.lag < 0;
    // Nothing in a record comes before its pilot.
    const bool is_odd = is_unmarked ? is_later || own_shots == 0
                                    : own_shots < sweeps_[i].shots + (is_later ? 1 : 0);
    if (is_odd && is_moved_copy(pilot, usual, found)) {
      return fault(fmt::format("is {} {} than {}", setting.time(std::abs(found.lag)),
                               is_later ? "later" : "earlier", usual.source->name));
    }
    if (usual.signal.duration() < Frequencies::kFewestSamples ||
        !is_part_of(signal, usual.signal, found)) {
      continue;
    }
    if (has_more_gaps(signal, usual.signal)) {
      return fault(
          fmt::format("drops out for {}, unlike {}", setting.time(signal.gap), usual.source->name));
    }
    // A fleet's shorter sweep at the same rate has its own taper, or comes again.
    const bool is_tapered = usual.signal.end.ramp > 0.01 * usual.signal.duration() + 2;
    const bool is_planned =
        is_tapered ? 3 * signal.end.ramp > usual.signal.end.ramp : own_shots > 1;
    if (ends_before(signal, usual.signal) && !is_planned && !has_stated_length) {
      return fault(fmt::format("was aborted: it stops at {}, but {} goes on to {}",
                               setting.time(signal.end.inner - pilot.zero), usual.source->name,
                               setting.time(usual.signal.end.outer - usual.zero)));
    }
  }
  return std::nullopt;
}

std::optional<Match> UsualPilots::best_match(const UsedPilot& pilot) const {
  std::optional<Match> best;
  for (const Sweep& sweep : sweeps_) {
    const auto copy = match_as_copy(pilot.signal, sweep.pilot->signal, sweep.quadrature);
    Match found = copy ? *copy : match(pilot.signal, sweep.pilot->signal);
    found.lag += pilot.zero - sweep.pilot->zero;
    if (!best || found.likeness > best->likeness + 1e-3) best = found;
    if (copy) break;
  }
  return best;
}

}  // namespace lagwise::survey
