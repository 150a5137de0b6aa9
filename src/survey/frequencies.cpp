#include "survey/frequencies.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>

namespace lagwise::survey {
namespace {

constexpr Index kWindows = 20;
// With fewer cycles in a window, the image at the negative frequency pulls the estimate.
constexpr double kFewestCycles = 2;

}  // namespace

Frequencies::Frequencies(const Signal& signal)
    : window_(std::clamp<Index>(signal.duration() / 12, 24, 4096)) {
  const Fft<float> fft = fft_of_at_least(std::max<Index>(window_, 128));
  const Index points = fft.size()[0], bins = points / 2 + 1;
  std::vector<float> taper(window_), windows(kWindows * window_), ramped(window_), powers(bins);
  for (Index i = 0; i < window_; ++i) {
    const float x = (2.0F * i + 1) / window_ - 1;
    taper[i] = (1 - x * x) * (1 - x * x);
  }
  for (Index w = 0; w < kWindows; ++w) {
    const Index first = signal.start.inner + w * (signal.duration() - window_) / (kWindows - 1);
    const auto part = std::span(windows).subspan(w * window_, window_);
    for (Index i = 0; i < window_; ++i) {
      part[i] = signal.samples[first + i] * taper[i];
      ramped[i] = part[i] * static_cast<float>(i);
    }
    // The mean frequency belongs to the centre of energy, which a sweep's taper moves.
    const double energy = dot(part, part);
    track_.push_back({.time = first + (energy > 0 ? dot(part, ramped) / energy : 0)});
  }
  std::vector<std::complex<float>> spectra(kWindows * bins);
  fft.forward(View<const float, 2>(windows, {kWindows, window_}),
              View<std::complex<float>, 2>(spectra, {kWindows, bins}));

  spectrum_.resize(bins);
  for (Index w = 0; w < kWindows; ++w) {
    for (Index k = 0; k < bins; ++k) {
      const std::complex<float> z = spectra[w * bins + k];
      powers[k] = z.real() * z.real() + z.imag() * z.imag();
      spectrum_[k] += powers[k];
    }
    Index low = std::ranges::max_element(powers) - powers.begin(), high = low;
    const float floor = 0.02F * powers[low];
    if (floor == 0) continue;
    while (low > 0 && powers[low - 1] > floor && powers[low - 1] < 1.5F * powers[low]) --low;
    while (high + 1 < bins && powers[high + 1] > floor && powers[high + 1] < 1.5F * powers[high]) {
      ++high;
    }
    double sum = 0, moment = 0;
    for (Index k = low; k <= high; ++k) {
      sum += powers[k] - floor;
      moment += static_cast<double>(powers[k] - floor) * k;
    }
    track_[w].frequency = moment / sum / points;
    track_[w].purity = sum / std::reduce(powers.begin(), powers.end());
  }

  std::erase_if(track_, [](const Point& point) { return point.purity < 0.4; });
  if (std::ssize(track_) < kWindows - 3) return;
  const double band = track_.back().frequency - track_.front().frequency;
  double travel = 0;
  for (std::size_t i = 1; i < track_.size(); ++i) {
    travel += std::abs(track_[i].frequency - track_[i - 1].frequency);
  }
  is_chirp_ = std::abs(band) > 0.5 * resolution() && travel < 1.2 * std::abs(band);
  if (is_chirp_) fit_line();
}

void Frequencies::fit_line() {
  const auto is_sharp = [&](const Point& point) {
    return std::min(point.frequency, 0.5 - point.frequency) > kFewestCycles * resolution();
  };
  double count = 0, t = 0, f = 0, tt = 0, tf = 0;
  for (const Point& point : track_) {
    if (!is_sharp(point)) continue;
    count += 1;
    t += point.time;
    f += point.frequency;
    tt += point.time * point.time;
    tf += point.time * point.frequency;
  }
  if (count < kWindows / 2.0) return;
  slope_ = (count * tf - t * f) / (count * tt - t * t);
  intercept_ = (f - slope_ * t) / count;
  for (const Point& point : track_) {
    const double miss = std::abs(point.frequency - line_at(point.time));
    misfit_ = std::max(misfit_, is_sharp(point) ? miss : miss - 0.4 * resolution());
  }
  curvature_ = misfit_ / std::abs(track_.back().frequency - track_.front().frequency);
  is_linear_ = curvature_ < 0.01;
}

Range Frequencies::between(double first, double last) const {
  const auto ordered = [](double a, double b, double slack) {
    return Range{std::min(a, b) - slack, std::max(a, b) + slack};
  };
  const bool is_start = first < track_[track_.size() / 2].time;
  const Point& near = is_start ? track_.front() : track_.back();
  // A dwell on the lowest frequencies is too slow for the windows to see.
  const bool is_blurred = near.frequency < kFewestCycles * resolution();
  if (is_linear_) {
    Range range = ordered(line_at(first), line_at(last), 3 * misfit_ + 0.05 * resolution());
    if (is_blurred) range.high = std::max(range.high, std::min(near.frequency, resolution()));
    return range;
  }
  // A law may steepen towards its end, as a root of time does.
  constexpr double kMostSteepening = 5;
  const Point& next = is_start ? track_[2] : track_[track_.size() - 3];
  const double slope = (next.frequency - near.frequency) / (next.time - near.time);
  const double reach = kMostSteepening * slope * ((is_start ? first : last) - near.time);
  return ordered(near.frequency, near.frequency + reach, (is_blurred ? 1 : 0.3) * resolution());
}

Range Frequencies::main_band() const {
  std::vector<float> sums(spectrum_.size());
  std::partial_sum(spectrum_.begin(), spectrum_.end(), sums.begin());
  const auto below = [&](float share) {
    return 0.5 * (std::ranges::lower_bound(sums, share * sums.back()) - sums.begin()) /
           (std::ssize(sums) - 1);
  };
  return {below(0.1F), below(0.9F)};
}

}  // namespace lagwise::survey
