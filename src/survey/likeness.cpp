#include "survey/likeness.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <numeric>
#include <vector>

namespace lagwise::survey {
namespace {

using Complex = std::complex<float>;

float squared(Complex z) { return z.real() * z.real() + z.imag() * z.imag(); }

// The correlation and its Hilbert transform. Negative lags wrap round to the end. The result is
// good until this thread's next call.
std::span<const Complex> analytic_correlation(std::span<const float> a, std::span<const float> b) {
  const Fft<float> fft = fft_of_at_least(std::max<Index>(std::ssize(a) + std::ssize(b), 16));
  const Index points = fft.size()[0], bins = points / 2 + 1;
  // Fresh pages would cost more than the transforms.
  thread_local std::vector<Complex> buffer;
  if (std::ssize(buffer) < points + bins) buffer.resize(points + bins);
  const auto result = std::span(buffer).first(points), other = std::span(buffer).last(bins);
  const auto row = [](std::span<Complex> values) {
    return View<Complex, 2>(values, {1, std::ssize(values)});
  };
  fft.forward(View<const float, 2>(a, {1, std::ssize(a)}), row(other));
  fft.forward(View<const float, 2>(b, {1, std::ssize(b)}), row(result.first(bins)));
  multiply(fft.device(), row(result.first(bins)), row(other), {.conjugate = true});
  result[0] /= 2;
  result[bins - 1] /= 2;
  std::ranges::fill(result.subspan(bins), 0.0F);
  fft.inverse(row(result), row(result));
  return result;
}

double degrees(double radians) { return std::remainder(radians * 180 / std::numbers::pi, 360); }

}  // namespace

std::vector<float> quadrature_of(const Signal& signal) {
  constexpr std::array kImpulse{2.0F};
  const auto analytic = analytic_correlation(kImpulse, signal.samples).first(signal.size());
  std::vector<float> result(signal.size());
  std::ranges::transform(analytic, result.begin(), [](Complex z) { return z.imag(); });
  return result;
}

std::optional<Match> match_as_copy(const Signal& a, const Signal& b,
                                   std::span<const float> b_quadrature) {
  const Index first = std::max(a.start.outer, b.start.outer);
  const Index last = std::min(a.end.outer, b.end.outer);
  if (first >= last) return std::nullopt;
  const auto shared = a.between(first, last);
  const std::complex<double> sum(
      dot(shared, b.between(first, last)),
      b_quadrature.empty() ? 0 : dot(shared, b_quadrature.subspan(first)));
  const double likeness = std::abs(sum) / std::sqrt(a.energy * b.energy);
  // This leaves a degree of phase, or a few in noise.
  if (!(likeness > 0.9998 - std::min(0.6 * (a.noise + b.noise), 0.007))) return std::nullopt;
  return Match{std::min(likeness, 1.0), 0, degrees(std::arg(sum))};
}

Match match(const Signal& a, const Signal& b) {
  if (a.energy == 0 || b.energy == 0) return {};
  if (const std::optional<Match> copy = match_as_copy(a, b)) return *copy;
  const double norms = std::sqrt(a.energy * b.energy) / 2;
  const auto other = b.between(b.start.outer, b.end.outer);
  const auto values = analytic_correlation(a.between(a.start.outer, a.end.outer), other);
  const Index points = std::ssize(values);
  Index peak = 0;
  float most = 0;
  for (Index i = 0; i < points; ++i) {
    if (const float value = squared(values[i]); value > most) {
      most = value;
      peak = i;
    }
  }
  const std::complex<double> before = values[(peak + points - 1) % points], at = values[peak],
                             after = values[(peak + 1) % points];
  const double rise = (std::abs(after) - std::abs(before)) / 2;
  const double bend = 2 * std::abs(at) - std::abs(after) - std::abs(before);
  const double shift = bend > 0 ? rise / bend : 0;
  const double turn = std::arg(shift > 0 ? after * std::conj(at) : at * std::conj(before));
  const Index lag = (peak < std::ssize(other) ? peak : peak - points) + b.start.outer;
  return {std::min((std::abs(at) + rise * shift / 2) / norms, 1.0), lag - a.start.outer + shift,
          degrees(std::arg(at) + shift * turn)};
}

bool is_near_copy(std::span<const double> a, std::span<const double> b, double most_energy) {
  if (a.size() != b.size()) return false;
  constexpr std::size_t kRun = 256;
  double energy = 0;
  for (std::size_t i = 0; i < a.size(); i += kRun) {
    const auto run = a.subspan(i, std::min(kRun, a.size() - i));
    energy += std::transform_reduce(run.begin(), run.end(), b.begin() + i, 0.0, std::plus{},
                                    [](double x, double y) { return (x - y) * (x - y); });
    if (!(energy < most_energy)) return false;
  }
  return true;
}

double slack_for_copies(const Signal& signal) {
  // Two degrees of phase or a thousandth of the sweep, and the noise of both recordings.
  const double noise = std::min(2.3 * signal.noise * signal.size(), 0.02 * signal.duration());
  return signal.level * signal.level * (1e-3 * signal.duration() + noise);
}

}  // namespace lagwise::survey
