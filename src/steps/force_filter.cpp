#include "steps/force_filter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/prediction/signal.hpp"
#include "lagwise/cholesky.hpp"
#include "survey/peak.hpp"

namespace lagwise::steps {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
// An inverse has no end, so it wraps round any transform. This many times the taps leave it room.
constexpr Index kRoom = 3;

constexpr auto power_of = [](Complex bin) { return std::norm(bin); };

// The lower triangle of G^H G, from G as [vibrator][record].
void take_products(const Complex* g, Index vibrators, Index records, Complex* products) {
  for (Index v = 0; v < vibrators; ++v) {
    for (Index u = 0; u <= v; ++u) {
      Complex sum;
      for (Index s = 0; s < records; ++s) {
        sum += times(std::conj(g[v * records + s]), g[u * records + s]);
      }
      products[v * vibrators + u] = u == v ? sum.real() : sum;
    }
  }
}

// The parts hold equal shares of the pilot's energy, so its tapers and silences do not count.
double weakest_part(std::span<const double> pilot, std::span<const double> force, Index lag) {
  constexpr Index kParts = 16;
  std::array<double, kParts> energies{};
  const double per_part = energy_of(pilot) / kParts;
  double passed = 0;
  for (Index t = 0; t < std::ssize(pilot); ++t) {
    if (t + lag >= 0 && t + lag < std::ssize(force)) {
      energies[std::min(static_cast<Index>(passed / per_part), kParts - 1)] +=
          force[t + lag] * force[t + lag];
    }
    passed += pilot[t] * pilot[t];
  }
  const auto [least, most] = std::ranges::minmax(energies);
  return std::sqrt(least / most);
}

// One bin with a good share of the force's energy, beyond what a resonance could make of the
// pilot's.
std::optional<double> find_line(const Spectrum& p, double pilot_energy, const Spectrum& g,
                                double force_energy) {
  constexpr double kResonance = 4;
  constexpr double kLeastShare = 0.004;
  double most = 0, usual_share = 0;
  std::size_t line = 0;
  for (std::size_t bin = 0; bin < p.size(); ++bin) {
    const double share = std::norm(p[bin]) / pilot_energy;
    const double excess = std::norm(g[bin]) / force_energy - kResonance * share;
    usual_share += share * share;
    if (excess > most) line = bin;
    most = std::max(most, excess);
  }
  // A short sweep has few bins, each with a large share.
  if (most < std::max(kLeastShare, kResonance * usual_share)) return std::nullopt;
  return 0.5 * line / (p.size() - 1);
}

}  // namespace

ForceFilters::ForceFilters(const Transforms& transforms, std::span<const double> pilot,
                           std::vector<Force> forces, Index vibrators, double floor,
                           detail::IndexRange taps)
    : transforms_(transforms),
      pilot_(normalised(pilot)),
      forces_(std::move(forces)),
      vibrators_(vibrators),
      records_(std::ssize(forces_) / vibrators),
      taps_(taps),
      floor_(floor) {
  double peak = 0;
  Index longest = std::max({std::ssize(pilot), taps.end - taps.begin, taps.end, -taps.begin});
  for (const Force& force : forces_) {
    peak = std::max(peak, survey::peak_of(force.samples));
    longest = std::max(longest, std::ssize(force.samples));
  }
  const double force_scale = detail::scale_for(peak);
  for (Force& force : forces_) {
    for (double& sample : force.samples) sample *= force_scale;
  }
  const double pilot_scale = detail::scale_for(survey::peak_of(pilot));
  gain_ = force_scale / pilot_scale / pilot_scale;
  points_ = points_for(kRoom * longest);

  const Index bins = points_ / 2 + 1;
  const Index size = vibrators_ * records_;
  weights_ = transform_forces();
  std::vector<Complex> products(bins * vibrators_ * vibrators_);
  const View<Complex, 3> matrices(products, {bins, vibrators_, vibrators_});
  const Spectrum wanted = transforms_.forward(pilot_, points_);
  for (Index bin = 0; bin < bins; ++bin) {
    take_products(&weights_[bin * size], vibrators_, records_, matrices[bin].data());
    double trace = 0;
    for (Index v = 0; v < vibrators_; ++v) trace += matrices(bin, v, v).real();
    damping_ = std::max(damping_, floor * trace / vibrators_);
    const double power = std::norm(wanted[bin]);
    for (Complex& weight : std::span(weights_).subspan(bin * size, size)) {
      weight = power * std::conj(weight);
    }
  }
  if (size == 1) {
    for (Index bin = 0; bin < bins; ++bin) weights_[bin] /= products[bin].real() + damping_;
    return;
  }
  for (Index bin = 0; bin < bins; ++bin) {
    for (Index v = 0; v < vibrators_; ++v) matrices(bin, v, v) += damping_;
  }
  const View<Complex, 3> sides(weights_, {bins, vibrators_, records_});
  Cholesky<Complex>::in_place(Device::cpu(1), matrices, {.triangle = Triangle::lower})
      .solve(sides, sides);
}

// [bin][vibrator][record]
std::vector<Complex> ForceFilters::transform_forces() const {
  const Index bins = points_ / 2 + 1;
  const Index size = std::ssize(forces_);
  Index longest = 0;
  for (const Force& force : forces_) longest = std::max(longest, std::ssize(force.samples));
  const auto force_at = [&](Index i) -> const Force& {
    return forces_[i % records_ * vibrators_ + i / records_];
  };
  std::vector<double> signals(size * longest);
  for (Index i = 0; i < size; ++i) std::ranges::copy(force_at(i).samples, &signals[i * longest]);
  std::vector<Complex> spectra(bins * size);
  transforms_.of(points_).forward(View<const double, 2>(signals, {size, longest}),
                                  View<Complex, 2>(spectra, {bins, size}).transposed());
  for (Index i = 0; i < size; ++i) {
    for (Index bin = 0; force_at(i).delay != 0 && bin < bins; ++bin) {
      spectra[bin * size + i] *= std::polar(1.0, -kTurn * bin * force_at(i).delay / points_);
    }
  }
  return spectra;
}

// A correlation takes the conjugate of its filter's spectrum.
Spectrum ForceFilters::response(Index record, Index vibrator) const {
  Spectrum spectrum(points_ / 2 + 1);
  for (Index bin = 0; bin < std::ssize(spectrum); ++bin) {
    spectrum[bin] = std::conj(weights_[(bin * vibrators_ + vibrator) * records_ + record]);
  }
  return spectrum;
}

std::vector<double> ForceFilters::taps(Index record, Index vibrator) const {
  const std::vector<double> circle = transforms_.inverse(response(record, vibrator), points_);
  std::vector<double> taps(taps_.end - taps_.begin);
  for (Index t = taps_.begin; t < taps_.end; ++t) {
    taps[t - taps_.begin] = gain_ * circle[t & (points_ - 1)];
  }
  return taps;
}

void ForceFilters::check(Index record, Index vibrator, std::span<const double> taps,
                         Judge& judge) const {
  // Of a sum that is taken term by term, with its phase rounded at each.
  const double rounding = 8 * points_ * std::numeric_limits<double>::epsilon();
  const Spectrum spectrum = response(record, vibrator);
  const Index loudest = std::ranges::max_element(spectrum, {}, power_of) - spectrum.begin();
  const double most = std::abs(spectrum[loudest]);

  for (const Index bin : {loudest, loudest / 2}) {
    const double cycles = static_cast<double>(bin) / points_;
    std::vector<Complex> g;
    g.reserve(forces_.size());
    for (const Force& force : forces_) {
      g.push_back(fourier_sum(force.samples, cycles) *
                  std::polar(1.0, -kTurn * cycles * force.delay));
    }
    const Complex* weights = &weights_[bin * vibrators_ * records_ + record];
    Complex residual =
        damping_ * weights[vibrator * records_] -
        std::norm(fourier_sum(pilot_, cycles)) * std::conj(g[record * vibrators_ + vibrator]);
    double largest = most;
    for (Index u = 0; u < vibrators_; ++u) {
      largest = std::max(largest, std::abs(weights[u * records_]));
      for (Index s = 0; s < records_; ++s) {
        residual +=
            std::conj(g[s * vibrators_ + vibrator]) * g[s * vibrators_ + u] * weights[u * records_];
      }
    }
    const double strongest = damping_ / floor_ * vibrators_;
    judge("the equation of bin", bin, std::abs(residual),
          8 * rounding * vibrators_ * strongest * largest);
  }

  for (const Index t : choose_outputs(taps, record)) {
    const Complex step = std::polar(1.0, kTurn * (taps_.begin + t) / points_);
    Complex sum = spectrum.back() / 2.0;
    for (Index bin = points_ / 2 - 1; bin > 0; --bin) sum = times(sum, step) + spectrum[bin];
    const double exact = (2 * times(sum, step).real() + spectrum[0].real()) / points_;
    judge("tap", t + 1, std::abs(taps[t] / gain_ - exact), rounding * most);
  }
}

ForceMeasure measure_force(const Transforms& transforms, std::span<const double> pilot,
                           const Force& force) {
  constexpr double kUsualFloor = 1e-3;
  const Index points =
      points_for(std::max({std::ssize(pilot), std::ssize(force.samples), Index{4}}));
  const Index half = points / 2;
  const std::vector<double> wanted = normalised(pilot), shaken = normalised(force.samples);
  const Spectrum p = transforms.forward(wanted, points);
  const Spectrum g = transforms.forward(shaken, points);
  const double strongest = power_of(std::ranges::max(g, {}, power_of));

  ForceMeasure measure{.correlation = std::vector<Complex>(half)};
  double pilot_energy = 0;
  double force_energy = 0;
  for (Index bin = 1; bin < half; ++bin) {
    measure.correlation[bin] = times(g[bin], std::conj(p[bin]));
    const double power = std::norm(g[bin]);
    pilot_energy += std::norm(p[bin]);
    force_energy += power;
    measure.coverage += std::norm(p[bin]) * power / (power + kUsualFloor * strongest);
  }
  measure.coverage /= pilot_energy;
  measure.line = find_line(p, pilot_energy, g, force_energy);
  const View<Complex, 2> row(measure.correlation, {1, half});
  transforms.of(half).inverse(Input<Complex, 2>(row), Output<Complex, 2>(row));
  const auto peak = std::ranges::max_element(measure.correlation, {}, power_of);
  measure.peak = peak - measure.correlation.begin();
  measure.likeness = std::abs(*peak) * half / std::sqrt(pilot_energy * force_energy);
  measure.lag = std::remainder(2 * measure.peak + force.delay, points);
  measure.weakest =
      weakest_part(wanted, shaken, std::lround(std::remainder(2 * measure.peak, points)));
  // The codes hold the forces' strengths, as well as their phases.
  const double strength = 1 / detail::scale_for(survey::peak_of(force.samples));
  for (Complex& value : measure.correlation) value *= strength / std::sqrt(pilot_energy);
  return measure;
}

// The correlation with the pilot holds only the fundamental. Harmonics differ between vibrators,
// and would make even equal codes look distinct.
std::vector<double> distinct_shares(std::span<const ForceMeasure> forces, Index vibrators) {
  const Index records = std::ssize(forces) / vibrators;
  std::vector<Complex> codes;
  for (Index v = 0; v < vibrators; ++v) {
    double size = 0;
    for (Index s = 0; s < records; ++s) {
      const std::vector<Complex>& correlation = forces[s * vibrators + v].correlation;
      codes.push_back(correlation[forces[v].peak % correlation.size()]);
      size = std::hypot(size, std::abs(codes.back()));
    }
    for (Complex& code : std::span(codes).last(records)) code /= size;
  }
  constexpr double kLeastShare = 1e-9;
  std::vector<Complex> products(vibrators * vibrators);
  std::vector<Complex> inverse(vibrators * vibrators);
  take_products(codes.data(), vibrators, records, products.data());
  for (Index v = 0; v < vibrators; ++v) {
    products[v * (vibrators + 1)] += kLeastShare;
    inverse[v * (vibrators + 1)] = 1;
  }
  const View<Complex, 2> identity(inverse, {vibrators, vibrators});
  Cholesky<Complex>(Device::cpu(1), View<const Complex, 2>(products, {vibrators, vibrators}),
                    {.triangle = Triangle::lower})
      .solve(identity, identity);
  std::vector<double> shares(vibrators);
  for (Index v = 0; v < vibrators; ++v) shares[v] = 1 / identity(v, v).real();
  return shares;
}

}  // namespace lagwise::steps
