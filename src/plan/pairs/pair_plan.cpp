#include "plan/pairs/pair_plan.hpp"

#include <algorithm>
#include <numbers>

#include "core/fail.hpp"
#include "core/pairs/tiling.hpp"
#include "plan/correlation/checks.hpp"
#include "plan/correlation/lag_algebra.hpp"

namespace lagwise::detail {
namespace {

constexpr Index kLongestWindow = Index{1} << 30;

/// The least even number from `least` on that is 1, 3, 9, 27 or 81 times a power of two. A GPU
/// takes another pass over memory for each further prime.
Index smooth_length(Index least) {
  Index best = 2 * least;
  for (Index length : {2, 6, 18, 54, 162}) {
    while (length < least) length *= 2;
    best = std::min(best, length);
  }
  return best;
}

/// From 0 at a distance of 0 or less, to 1 at `width` or more. Without a width it is a step.
double cosine_ramp(double distance, double width) {
  if (distance >= width) return 1;
  return distance <= 0 ? 0 : std::pow(std::sin(std::numbers::pi / 2 * distance / width), 2);
}

std::vector<double> taper_weights(Index samples, double share) {
  if (!(share >= 0 && share <= 0.5)) {
    fail(ErrorCode::invalid_argument,
         "expected a taper from 0 to 0.5, the share of the window at each end, but got {}", share);
  }
  std::vector<double> weights(share > 0 ? samples : 0);
  for (Index j = 0; j < std::ssize(weights); ++j) {
    weights[j] = cosine_ramp(static_cast<double>(std::min(j, samples - 1 - j)),
                             share * static_cast<double>(samples - 1));
  }
  return weights;
}

std::vector<double> band_weights(Index length, const std::array<double, 4>& corners,
                                 double interval) {
  if (!(interval > 0 && std::isfinite(interval))) {
    fail(ErrorCode::invalid_argument,
         "a band is in hertz, so it needs the interval between samples in seconds, but got {}",
         interval);
  }
  const auto [f1, f2, f3, f4] = corners;
  const double nyquist = 0.5 / interval;
  // An interval such as 0.004 is rounded, so its Nyquist frequency may fall just short.
  if (!(0 <= f1 && f1 <= f2 && f2 <= f3 && f3 <= f4 && f4 <= nyquist * (1 + 1e-6))) {
    fail(
        ErrorCode::invalid_argument,
        "expected a band of four corners that rise from 0 to at most the Nyquist frequency, {} Hz, "
        "but got {}, {}, {} and {}; the interval is in seconds",
        nyquist, f1, f2, f3, f4);
  }
  const double duration = interval * static_cast<double>(length);
  std::vector<double> weights(length / 2 + 1);
  for (Index k = 0; k < std::ssize(weights); ++k) {
    const double hertz = static_cast<double>(k) / duration;
    weights[k] = cosine_ramp(hertz - f1, f2 - f1) * cosine_ramp(f4 - hertz, f4 - f3);
  }
  if (std::ranges::max(weights) == 0) {
    fail(ErrorCode::invalid_argument,
         "the band from {} to {} Hz holds no bin, since bins are {:.4g} Hz apart; widen it, or use "
         "longer windows",
         f1, f4, 1 / duration);
  }
  return weights;
}

void check_whitening(const PairPlan& plan) {
  const PairOptions& options = plan.options;
  if (options.whiten < 0 || options.whiten > plan.bins()) {
    fail(ErrorCode::invalid_argument,
         "expected to whiten over 1 to {} bins, or 0 for no whitening, but got {}", plan.bins(),
         options.whiten);
  }
  if (!(options.whiten_floor >= 1e-12 && options.whiten_floor <= 1)) {
    fail(ErrorCode::invalid_argument,
         "expected a whiten_floor from 1e-12 to 1, as a share of the mean amplitude, but got {}",
         options.whiten_floor);
  }
}

void list_pairs(const std::vector<ChannelPair>& pairs, PairPlan& plan) {
  std::vector<Index> channels;
  for (const ChannelPair& pair : pairs) {
    if (pair.a < 0 || pair.b < 0) {
      fail(ErrorCode::invalid_argument,
           "expected channels that count from 0, but pair {} is ({}, {})", &pair - pairs.data(),
           pair.a, pair.b);
    }
    channels.insert(channels.end(), {pair.a, pair.b});
  }
  std::ranges::sort(channels);
  plan.channels.assign(channels.begin(), std::unique(channels.begin(), channels.end()));
  const auto place = [&](Index channel) {
    return std::ranges::lower_bound(plan.channels, channel) - plan.channels.begin();
  };
  for (const ChannelPair& pair : pairs) plan.pairs.push_back({place(pair.a), place(pair.b)});
}

}  // namespace

PairPlan plan_pairs(Index samples, const std::vector<ChannelPair>* pairs,
                    const PairOptions& options, Index element_bytes) {
  if (samples < 2 || samples > kLongestWindow) {
    fail(samples < 2 ? ErrorCode::invalid_argument : ErrorCode::limit_exceeded,
         "expected windows of 2 to 2^30 samples, but got {}", samples);
  }
  check_correlation(samples, samples, {.lags = options.lags});
  PairPlan plan{.samples = samples, .options = options, .all_pairs = pairs == nullptr};
  const Lags lags = plan.options.lags = resolve_lags(samples, samples, {.lags = options.lags});
  plan.length = smooth_length(samples + std::min(std::max(-lags.first, lags.last), samples - 1));
  const Index least = pairs::least_scratch_bytes(plan.length, element_bytes);
  if (options.scratch_bytes < least) {
    fail(ErrorCode::limit_exceeded,
         "transforms of {} points need scratch_bytes of at least {}, but it is {}; raise it, or "
         "use shorter windows",
         plan.length, least, options.scratch_bytes);
  }
  check_whitening(plan);
  plan.taper = taper_weights(samples, options.taper);
  if (options.band) plan.band = band_weights(plan.length, *options.band, options.interval);
  if (pairs != nullptr) list_pairs(*pairs, plan);
  return plan;
}

}  // namespace lagwise::detail
