// Spectra for the tables of every back end, computed once for each plan in float64.
#pragma once

#include <vector>

#include "core/correlation.hpp"
#include "core/unit_roots.hpp"

namespace lagwise::detail {

/// Replaces x by X[k] = sum over j of x[j] exp(+2 pi i j k / n). The prime factors of n are small.
void evaluate_at_unit_roots(std::vector<Complex>& x);

/// What a window's polynomial W(z) is multiplied by, so that the product's coefficients are the
/// lags: G(z) = sum over j of h[partition * partition_taps + j] z^-(j + response_lag).
///
/// With L the transform length, entry k is G at exp(2 pi i (k + 1/4) / (L/2)) for k < L/2, or for
/// a cyclic transform at exp(2 pi i k / L) for k < L. No 1/L is applied.
std::vector<Complex> filter_response(const CorrelationPlan& plan, const Filter& filter,
                                     Index partition);

}  // namespace lagwise::detail
