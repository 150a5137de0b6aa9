#include "steps/step.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "steps/band.hpp"
#include "steps/correlate.hpp"
#include "steps/decon.hpp"
#include "steps/edit.hpp"
#include "steps/ground_force.hpp"
#include "steps/minimum_phase.hpp"
#include "steps/resample.hpp"
#include "steps/stack.hpp"

namespace lagwise::steps {

std::vector<const StepKind*>& all_steps() {
  static std::vector<const StepKind*> steps{
      &kEditStep, &kStackStep,    &kCorrelateStep,    &kGroundForceStep,
      &kBandStep, &kResampleStep, &kMinimumPhaseStep, &kDeconStep,
  };
  return steps;
}

bool StepKind::serves(std::string_view command) const {
  return std::ranges::count(options::split(commands, '|'), command) > 0;
}

std::string history_line(std::string_view title, const Facts& settings) {
  std::string line = fmt::format("LAGWISE {}", title);
  for (const auto& [label, value] : settings) line += fmt::format(". {}: {}", label, value);
  return line;
}

void fail_trace(const survey::CountKind& kind, const std::string& label, bool keeps,
                survey::Findings& findings) {
  if (keeps) return findings.add(kind, label);
  fail(ErrorCode::bad_data, "{}, or pass `{}`",
       fmt::format(fmt::runtime(kind.message), "trace " + label), kKeepFailedTraces.name);
}

}  // namespace lagwise::steps
