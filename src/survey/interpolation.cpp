#include "survey/interpolation.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

namespace lagwise::survey {
namespace {

// Kaiser's rules for the window's shape and length.
constexpr double kDecibels = 92;
constexpr double kShape = 0.1102 * (kDecibels - 8.7);
constexpr double kCyclesOfRamp = (kDecibels - 7.95) / 14.36;

// libc++ has no std::cyl_bessel_i.
double bessel_i0(double x) {
  double sum = 1;
  double term = 1;
  for (int k = 1; term > 1e-17 * sum; ++k) {
    term *= x * x / (4.0 * k * k);
    sum += term;
  }
  return sum;
}

}  // namespace

LowPass::LowPass(double pass, double stop)
    : cutoff_((pass + stop) / 2),
      reach_(static_cast<Index>(std::ceil(kCyclesOfRamp / (stop - pass) / 2))) {}

double LowPass::operator()(double samples) const {
  static const double kMiddle = bessel_i0(kShape);
  const double place = samples / reach_;
  if (std::abs(place) > 1) return 0;
  const double angle = 2 * std::numbers::pi * cutoff_ * samples;
  const double sinc = angle == 0 ? 1 : std::sin(angle) / angle;
  return 2 * cutoff_ * sinc * bessel_i0(kShape * std::sqrt(1 - place * place)) / kMiddle;
}

std::vector<double> LowPass::taps() const {
  std::vector<double> taps(2 * reach_ + 1);
  for (Index t = 0; t <= reach_; ++t) taps[reach_ - t] = taps[reach_ + t] = (*this)(t);
  return taps;
}

std::vector<double> interpolate(std::span<const double> signal, double step) {
  if (signal.empty()) return {};
  const double nyquist = 0.5 / std::max(step, 1.0);
  const LowPass filter(0.9 * nyquist, nyquist);
  const Index last = std::ssize(signal) - 1;
  std::vector<double> result(static_cast<Index>(last / step + 1e-9) + 1);
  // Usual intervals have a simple ratio, so few sets of weights are needed.
  constexpr double kFractions = 1 << 24;
  constexpr std::size_t kMostKept = 1024;
  std::map<Index, std::vector<double>> kept;
  for (Index i = 0; i < std::ssize(result); ++i) {
    const auto whole = static_cast<Index>(i * step);
    const Index fraction = std::llround((i * step - whole) * kFractions);
    if (kept.size() > kMostKept) kept.clear();
    std::vector<double>& weights = kept[fraction];
    if (weights.empty()) {
      for (Index t = -filter.reach(); t <= filter.reach(); ++t) {
        weights.push_back(filter(t - fraction / kFractions));
      }
    }
    const Index first = whole - filter.reach();
    for (Index t = std::max<Index>(first, 0); t <= std::min(whole + filter.reach(), last); ++t) {
      result[i] += weights[t - first] * signal[t];
    }
  }
  return result;
}

}  // namespace lagwise::survey
