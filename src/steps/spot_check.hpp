// Recomputes a few outputs in float64, so that a faulty device or build cannot pass unnoticed.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lagwise/correlator.hpp"
#include "lagwise/deconvolution.hpp"
#include "survey/findings.hpp"

namespace lagwise::steps {

using survey::SpotChecks;

/// The traces for each one that is checked. A check costs about as much as ten traces do.
inline constexpr Index kCheckPeriod = 1024;

/// Whether the trace at this position in the whole job is checked: a few early ones are, and one in
/// every `period`, at a place that changes so that all channels get their turn.
bool is_spot_checked(Index position, Index period = kCheckPeriod);

/// Both ends, the loudest and a few others. `seed` chooses those.
template <class T>
std::vector<Index> choose_outputs(std::span<const T> outputs, Index seed);

/// Compares outputs with their references, and counts them.
struct Judge {
  /// "trace 7"
  std::string subject;
  std::string device_name = "the CPU";
  SpotChecks checks;

  /// Throws unless the error is within the bound. `what` and `which` are such as "lag" and 12.
  void operator()(const char* what, Index which, double error, double bound);
};

/// A trace and what a step made of it. Only samples that lie on a GPU are copied.
template <class T>
class CheckedTrace {
 public:
  CheckedTrace(const Device& device, View<const T, 1> before, View<const T, 1> after,
               Index job_position, const std::string& label);

 private:
  std::vector<T> fetched_[2];

 public:
  std::span<const T> input;
  std::span<const T> output;
  Index position;
  Judge judge;
};

/// Each throws if an output lies outside its bound. Input that is not finite has no bound.
/// `looseness` widens it, for outputs that were rounded together with more than their own trace.
template <class T>
SpotChecks check_correlation(CheckedTrace<T> trace, std::span<const double> taps,
                             const CorrelatorOptions& options, double looseness = 1);
/// `filter` is the operator that was applied: 1, 0, ..., 0, -w[0], -w[1], ...
template <class T>
SpotChecks check_deconvolution(CheckedTrace<T> trace, std::span<const double> filter,
                               const DeconOptions& options);

}  // namespace lagwise::steps
