// How alike two recordings of a sweep are.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "survey/signal.hpp"

namespace lagwise::survey {

/// The peak of the envelope of two signals' correlation.
struct Match {
  /// From 0 to 1.
  double likeness = 0;
  /// The samples by which the second is later.
  double lag = 0;
  /// By which the second is ahead, from -180 to 180.
  double phase_degrees = 0;
};

/// Takes three transforms, unless the two are near copies.
Match match(const Signal& a, const Signal& b);

/// The Hilbert transform.
std::vector<float> quadrature_of(const Signal& signal);

/// In one pass. Nothing unless `a` is `b` at another level, or with `b_quadrature` another phase.
std::optional<Match> match_as_copy(const Signal& a, const Signal& b,
                                   std::span<const float> b_quadrature = {});

/// Whether they are equally long and their difference has under that energy, in one pass.
bool is_near_copy(std::span<const double> a, std::span<const double> b, double most_energy);
/// The `most_energy` by which another recording of this signal differs from it.
double slack_for_copies(const Signal& signal);

}  // namespace lagwise::survey
