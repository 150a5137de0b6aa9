#include "survey/shot_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "survey/pilot_file.hpp"
#include "survey/shot.hpp"

namespace lagwise::survey {
namespace {

using formats::Role;

std::vector<Pilot> read_all(const Shot& shot, const Inputs& inputs, Role role) {
  std::vector<Pilot> traces;
  for (const Shot::Trace& trace : shot.auxiliary) {
    if (trace.info.role() != role || trace.info.correlated.value_or(false)) continue;
    traces.push_back(read_pilot(inputs, trace.run, "", Pilot::Origin::recorded));
  }
  return traces;
}

}  // namespace

std::vector<VibratorCheck> check_vibrators(const Shot& shot, const Inputs& inputs,
                                           double interval_us, bool has_coded_phases,
                                           const ForceReader& read_forces) {
  std::vector<Pilot> forces;
  try {
    forces = read_forces ? read_forces(shot) : read_all(shot, inputs, Role::ground_force);
  } catch (const Error& error) {
    // The job has already left such a shot out, and said why.
    if (!read_forces || error.code() != ErrorCode::bad_data) throw;
  }
  if (forces.empty()) return {};
  const std::vector<Pilot> references = read_all(shot, inputs, Role::reference);
  const std::vector<Pilot> sweeps = read_all(shot, inputs, Role::sweep);
  std::map<const Pilot*, VibratorMeter> meters;
  std::vector<VibratorCheck> checks;
  for (std::size_t i = 0; i < forces.size(); ++i) {
    // A reference that is dead leaves the next to judge by.
    std::vector<const Pilot*> candidates;
    for (const std::vector<Pilot>* kind : {&references, &sweeps}) {
      if (kind->size() == forces.size()) candidates.push_back(&(*kind)[i]);
    }
    for (const std::vector<Pilot>* kind : {&references, &sweeps}) {
      if (!kind->empty()) candidates.push_back(&kind->front());
    }
    // As it came: the user's flip and delay change the output, and not the vibrator.
    if (shot.pilot) candidates.push_back(shot.evidence.pilot.get());
    for (const Pilot* reference : candidates) {
      const VibratorMeter& meter =
          meters.try_emplace(reference, reference->samples, interval_us).first->second;
      const Index start =
          std::llround((forces[i].delay_ms - reference->delay_ms) * 1000 / interval_us);
      std::optional<VibratorQuality> quality = meter.measure(forces[i].samples, start);
      if (!quality) continue;
      if (has_coded_phases) remove_rotation(*quality);
      checks.push_back({std::move(forces[i]), std::move(*quality)});
      break;
    }
  }
  return checks;
}

Facts vibrator_columns(const std::vector<VibratorCheck>& vibrators) {
  Facts columns;
  const auto add = [&](const char* name, const char* unit, double factor, const auto& measure) {
    MeanAndPeak all;
    Index count = 0;
    for (const VibratorCheck& vibrator : vibrators) {
      const std::optional<MeanAndPeak> own = vibrator.quality.*measure;
      if (!own) continue;
      all = {all.mean + (own->mean - all.mean) / ++count, std::max(all.peak, own->peak)};
    }
    for (const auto& [figure, value] : {std::pair("mean", all.mean), std::pair("peak", all.peak)}) {
      // Only the force has no unit, and so no natural step.
      const std::string text =
          fmt::format(fmt::runtime(*unit == 0 ? "{:.5g}" : "{:.1f}"), factor * value);
      columns.emplace_back(fmt::format("vibrator_{}_{}{}", name, figure, unit),
                           count > 0 ? text : "");
    }
  };
  if (vibrators.empty()) return columns;
  add("phase", "_degrees", 1, &VibratorQuality::phase_degrees);
  add("force", "", 1, &VibratorQuality::force);
  add("distortion", "_percent", 100, &VibratorQuality::distortion);
  return columns;
}

}  // namespace lagwise::survey
