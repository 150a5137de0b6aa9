#include "plan/correlation/lag_algebra.hpp"

#include <algorithm>
#include <cmath>

#include "core/compensated_sum.hpp"

namespace lagwise::detail {
namespace {

// Divides the taps by the power of two that brings `size` into [1/2, 1).
void take_out_exponent(Filter& filter, double size) {
  if (size == 0 || !std::isfinite(size)) return;
  const int exponent = std::ilogb(size) + 1;
  // In two steps, because the whole factor may not be a float64.
  const double first = std::ldexp(1.0, -exponent / 2);
  const double second = std::ldexp(1.0, exponent / 2 - exponent);
  for (double& tap : filter.taps) tap = tap * first * second;
  filter.exponent += exponent;
}

double peak_of(const std::vector<double>& taps) {
  double peak = 0;
  for (const double tap : taps) peak = std::max(peak, std::abs(tap));
  return peak;
}

void apply_scale(Filter& filter, Scale scale) {
  if (scale == Scale::none) return;
  CompensatedSum squares;
  for (const double tap : filter.taps) squares.add(tap * tap);
  const double energy = squares.value();
  if (energy == 0) return;  // A dead filter gives zeros, as a dead trace does.
  const double divisor = scale == Scale::energy ? energy : std::sqrt(energy);
  for (double& tap : filter.taps) tap /= divisor;
  filter.exponent = scale == Scale::energy ? -filter.exponent : 0;
}

}  // namespace

Lags resolve_lags(Index samples, Index taps, const CorrelatorOptions& options) {
  if (options.lags.window == Lags::Window::given) return options.lags;
  if (options.lags.window == Lags::Window::full && options.circular) return {0, samples - 1};
  const Index shift = options.operation == Operation::convolve ? taps - 1 : 0;
  switch (options.lags.window) {
    case Lags::Window::same:
      return {shift - taps / 2, shift - taps / 2 + samples - 1};
    case Lags::Window::valid:
      return {shift, shift + std::max<Index>(samples - taps, -1)};
    default:
      return {shift - (taps - 1), shift + samples - 1};
  }
}

Reduction reduce(Index samples, Index taps, const CorrelatorOptions& options, bool shorter_traces) {
  const Lags window = resolve_lags(samples, taps, options);
  // A convolution is a correlation with the reversed filter, M - 1 lags earlier.
  const Index first = window.first - (options.operation == Operation::convolve ? taps - 1 : 0);

  Reduction reduction;
  CorrelationProblem& problem = reduction.problem;
  problem.samples = samples;
  problem.outputs = window.count();
  problem.periodic = options.circular;
  problem.divide_by_norm = options.scale == Scale::coefficient;
  if (options.circular) {
    problem.taps = shorter_traces ? taps : std::min(taps, samples);
    problem.first_lag = shorter_traces ? first : modulo(first, samples);
    problem.lags = problem.outputs;
    return reduction;
  }

  const Index lowest = std::max(first, 1 - taps);
  const Index highest = std::min(first + problem.outputs - 1, samples - 1);
  if (lowest > highest) {
    problem.taps = 1;
    return reduction;
  }
  reduction.first_tap = std::max<Index>(0, -highest);
  problem.taps = std::min(taps, samples - lowest) - reduction.first_tap;
  problem.first_lag = lowest + reduction.first_tap;
  problem.lags = highest - lowest + 1;
  problem.leading_zeros = lowest - first;
  return reduction;
}

Filter reduce_filter(std::vector<double> taps, const Reduction& reduction,
                     const CorrelatorOptions& options) {
  Filter filter{std::move(taps)};
  std::vector<double>& h = filter.taps;
  if (options.operation == Operation::convolve) std::ranges::reverse(h);
  take_out_exponent(filter, peak_of(h));
  apply_scale(filter, options.scale);

  const Index kept = reduction.problem.taps;
  for (Index j = 0; options.circular && j < kept; ++j) {
    CompensatedSum folded;
    for (Index turn = j; turn < std::ssize(h); turn += kept) folded.add(h[turn]);
    h[j] = folded.value();
  }
  h.erase(h.begin(), h.begin() + reduction.first_tap);
  h.resize(kept);

  double magnitude = 0;
  for (const double tap : h) magnitude += std::abs(tap);
  take_out_exponent(filter, 16 * magnitude);
  return filter;
}

}  // namespace lagwise::detail
