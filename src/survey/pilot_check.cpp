#include "survey/pilot_check.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/fail.hpp"
#include "survey/usual_pilots.hpp"

namespace lagwise::survey {
namespace {

bool is_usable(const PilotEvidence& shot) {
  return shot.pilot && !shot.pilot->samples.empty() && is_finite(*shot.pilot);
}

struct FirstShot {
  FirstShot(const PilotEvidence& shot, const PilotSetting& setting)
      : evidence(shot), pilot(*shot.pilot, setting) {
    for (const Pilot& each : shot.references) {
      reference_slacks.push_back(is_finite(each) ? slack_for_copies(Signal(each.samples)) : 0);
    }
  }

  // Whether `shot` tells nothing that this one did not.
  bool is_repeated_by(const PilotEvidence& shot) const {
    const auto is_repeat = [](const Pilot& a, const Pilot& b, double slack) {
      return &a == &b || (a.origin == b.origin && a.code == b.code && a.delay_ms == b.delay_ms &&
                          a.sweep == b.sweep && is_near_copy(a.samples, b.samples, slack));
    };
    bool is_same = shot.stated == evidence.stated && shot.samples == evidence.samples &&
                   shot.neighbours.empty() && shot.forces.empty() &&
                   shot.references.size() == reference_slacks.size() &&
                   is_repeat(*evidence.pilot, *shot.pilot, slack_for_copies(pilot.signal));
    for (std::size_t i = 0; is_same && i < reference_slacks.size(); ++i) {
      is_same = is_repeat(evidence.references[i], shot.references[i], reference_slacks[i]);
    }
    return is_same;
  }

  PilotEvidence evidence;
  UsedPilot pilot;
  std::vector<double> reference_slacks;
  Verdict verdict;
};

}  // namespace

struct PilotCheck::State {
  PilotSetting setting;
  std::vector<FirstShot> first_shots;
  UsualPilots usual;
  std::optional<double> force_degrees;

  Verdict fault_in_shot(const UsedPilot& pilot, const PilotEvidence& shot) const {
    if (Verdict fault = fault_in_itself(pilot, shot.samples, setting)) return fault;
    if (Verdict fault = fault_by_references(pilot, shot, setting)) return fault;
    if (Verdict fault = fault_by_forces(pilot, shot, force_degrees, setting)) return fault;
    if (Verdict fault = fault_as_geophone(pilot, shot, setting)) return fault;
    return fault_by_headers(pilot, shot, setting);
  }

  Verdict fault_among_shots(const UsedPilot& pilot, const PilotEvidence& shot) const {
    return usual.fault(pilot, stated_length(shot, setting).has_value(), setting);
  }

  Verdict verdict(const PilotEvidence& shot) const {
    for (const FirstShot& first : first_shots) {
      if (!first.verdict && first.is_repeated_by(shot)) return std::nullopt;
    }
    if (!is_usable(shot)) return PilotFault{"is empty or not finite", "use another pilot"};
    const UsedPilot pilot(*shot.pilot, setting);
    if (Verdict fault = fault_in_shot(pilot, shot)) return fault;
    return fault_among_shots(pilot, shot);
  }

  // The phase that most of the first shots' forces have against their pilots.
  void learn_phase_of_forces() {
    std::vector<double> phases;
    for (const FirstShot& first : first_shots) {
      for (const auto& [force, found] : match_with_forces(first.pilot, first.evidence, setting))
        phases.push_back(found.phase_degrees);
    }
    if (phases.empty()) return;
    force_degrees = std::ranges::max(phases, {}, [&](double phase) {
      return std::ranges::count_if(phases, std::bind_front(is_near_in_phase, phase));
    });
  }

  // What most of the first shots' references say of the user's flip and delay.
  void learn_purpose_of_changes() {
    const PilotChanges& changes = setting.changes;
    if (!changes.flips_polarity && changes.delay_samples == 0) return;
    int count = 0, reversed = 0, moved = 0;
    for (const FirstShot& first : first_shots) {
      const auto found = match_with_references(first.pilot, first.evidence, setting);
      if (!found || found->likeness < 0.5) continue;
      ++count;
      reversed += std::abs(found->phase_degrees) > 90;
      moved += std::abs(found->lag + changes.delay_samples) < std::abs(found->lag);
    }
    if (count == 0) return;
    if (changes.flips_polarity) setting.flip_mends = 2 * reversed >= count;
    if (changes.delay_samples != 0) setting.delay_mends = 2 * moved >= count;
  }
};

PilotCheck::PilotCheck(std::optional<double> interval_us, const PilotChanges& changes,
                       const std::vector<PilotEvidence>& first_shots) {
  auto state = std::make_unique<State>();
  state->setting = {interval_us, changes};
  for (const PilotEvidence& shot : first_shots) {
    if (!is_usable(shot)) continue;
    state->first_shots.emplace_back(shot, state->setting);
  }
  state->learn_purpose_of_changes();
  state->learn_phase_of_forces();
  std::vector<const UsedPilot*> sound;
  for (FirstShot& first : state->first_shots) {
    first.verdict = state->fault_in_shot(first.pilot, first.evidence);
    first.evidence.neighbours.clear();
    if (!first.verdict) sound.push_back(&first.pilot);
  }
  state->usual = UsualPilots(sound, state->setting);
  for (FirstShot& first : state->first_shots) {
    if (!first.verdict) first.verdict = state->fault_among_shots(first.pilot, first.evidence);
  }
  state_ = std::move(state);
}

PilotCheck::~PilotCheck() = default;

void PilotCheck::check(const PilotEvidence& shot) const {
  const Verdict fault = state_->verdict(shot);
  if (!fault) return;
  const std::string& name = shot.pilot->name;
  std::string subject = name;
  if (fault->is_one_of_two) {
    subject = fmt::format("{} has two pilots: {}", shot.shot_name, name);
  } else if (shot.pilot->origin != Pilot::Origin::recorded && !shot.shot_name.empty()) {
    subject = fmt::format("for {}, {}", shot.shot_name, name);
  }
  fail(ErrorCode::bad_data, "{} {}; {}. If this pilot is right, pass `trust-pilot`", subject,
       fault->seen, fault->advice);
}

bool PilotCheck::has_reference(const PilotEvidence& shot) const {
  const PilotSetting& setting = state_->setting;
  return std::ranges::any_of(shot.references, [&](const Pilot& each) {
    return is_finite(each) && !fault_in_itself(UsedPilot(each, setting), shot.samples, setting);
  });
}

std::optional<Likeness> PilotCheck::measure(const PilotEvidence& shot) const {
  if (!is_usable(shot)) return std::nullopt;
  const PilotSetting& setting = state_->setting;
  const UsedPilot pilot(*shot.pilot, setting);
  std::optional<Match> found = match_with_references(pilot, shot, setting);
  if (!found) found = state_->usual.best_match(pilot);
  if (!found || pilot.signal.level == 0) return std::nullopt;
  return Likeness{found->likeness, found->lag * setting.step_ms(), found->phase_degrees};
}

}  // namespace lagwise::survey
