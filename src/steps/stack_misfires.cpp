#include "steps/stack_misfires.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace lagwise::steps {
namespace {

using survey::dot;
using Complex = std::complex<float>;
using Samples = std::span<const float>;

// At under this share of another record's level, a window has over twice its weight.
constexpr double kQuiet = 0.7;
constexpr double kVeryQuiet = 0.4;
// A record with less of the others' signal than this lacks the sweep.
constexpr double kLeastGain = 0.4;

template <class T>
View<T, 2> as_row(std::span<T> values) {
  return View<T, 2>(values, {1, std::ssize(values)});
}

Samples part_of(Samples samples, Index begin, Index end) {
  begin = std::clamp<Index>(begin, 0, std::ssize(samples));
  return samples.subspan(begin, std::clamp<Index>(end, begin, std::ssize(samples)) - begin);
}

// How much of a sweep that arrives at `lag` there is in a stretch of a trace.
struct Fit {
  Fit(Samples trace, Samples sweep, Index lag, detail::IndexRange stretch) {
    const Index begin = std::max(stretch.begin, lag);
    const Samples kept = part_of(trace, begin, stretch.end);
    const Samples wanted = part_of(sweep, begin - lag, begin - lag + std::ssize(kept));
    energy = dot(wanted, wanted);
    amplitude = energy > 0 ? dot(kept, wanted) / energy : 0;
  }

  double energy;
  double amplitude;
};

double energy_in(Samples trace, detail::IndexRange stretch) {
  const Samples part = part_of(trace, stretch.begin, stretch.end);
  return dot(part, part);
}

// Records that may hold what a dominant quiet one lacks, the cleanest first. A burst in a few of
// the records, which is what diversity is for, gives none.
std::vector<Index> louder_records(StackWeights& weights, Index row) {
  const Index records = weights.records();
  std::vector<double> sorted;
  // An aborted sweep may be a little louder in a patch, so far louder windows score more.
  std::vector<Index> loud_windows(records), scores(records);
  bool is_suspect = false, was_quiet = false;
  for (Index index = 0; index < weights.windows(); ++index) {
    const std::span<const double> levels = weights.at(row, index);
    sorted.clear();
    std::ranges::copy_if(levels, std::back_inserter(sorted), [](double x) { return x > 0; });
    if (sorted.size() < 2) continue;
    std::ranges::sort(sorted);
    const double ratio = sorted.front() / sorted[sorted.size() / 2];
    is_suspect |= ratio < (was_quiet ? kQuiet : kVeryQuiet);
    was_quiet = ratio < kQuiet;
    for (Index i = 0; i < records; ++i) {
      if (!(kQuiet * levels[i] > sorted.front())) continue;
      ++loud_windows[i];
      scores[i] += kVeryQuiet * levels[i] > sorted.front() ? 3 : 1;
    }
  }
  if (!is_suspect && 3 * std::ranges::max(loud_windows) < weights.windows() + 1) return {};
  const Index most = std::ranges::max(scores);

  std::vector<std::pair<double, Index>> loud;
  for (Index i = 0; i < records; ++i) {
    if (2 * scores[i] < most) continue;
    double total = 0;
    for (Index index = 0; index < weights.windows(); ++index) total += weights.at(row, index)[i];
    loud.emplace_back(total, i);
  }
  std::ranges::sort(loud);
  std::vector<Index> chosen{loud.front().second, loud[loud.size() / 2].second, loud.back().second};
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  return chosen;
}

}  // namespace

std::shared_ptr<const Misfires::Sweep> Misfires::sweep_of(
    const std::shared_ptr<const survey::Pilot>& pilot) {
  constexpr std::size_t kMostKept = 16;
  constexpr float kFloor = 0.03F;
  if (const auto found = sweeps_.find(pilot.get()); found != sweeps_.end()) return found->second;
  if (sweeps_.size() == kMostKept) sweeps_.clear();
  survey::Signal signal(pilot->samples);
  const auto sweep = std::make_shared<Sweep>();
  sweep->pilot = pilot;
  sweep->samples = std::move(signal.samples);
  sweep->samples.resize(std::clamp<Index>(signal.end.outer, 1, samples_));
  // Every sweep has a mean power of 1, so that their amplitudes compare.
  const double power = signal.energy / std::max<Index>(signal.duration(), 1);
  for (float& x : sweep->samples) x *= power > 0 ? static_cast<float>(1 / std::sqrt(power)) : 0;
  sweep->spectrum.resize(fft_->size()[0] / 2 + 1);
  fft_->forward(as_row(Samples(sweep->samples)), as_row(std::span(sweep->spectrum)));
  float peak = 1e-20F;
  for (const Complex z : sweep->spectrum) peak = std::max(peak, std::norm(z));
  for (const Complex z : sweep->spectrum) {
    sweep->inverse.push_back(std::conj(z) / (std::norm(z) + kFloor * peak));
  }
  return sweeps_[pilot.get()] = sweep;
}

void Misfires::load(Index record, double gain, const Row& row, Record& loaded) {
  loaded.sweep = sweep_of(row.pilot(record));
  loaded.trace.resize(samples_);
  row.read(record, gain, loaded.trace);
}

void Misfires::find_response(Record& record) {
  // A pulse at lag 0 starts before it.
  constexpr Index kLead = 16;
  // In medians of the response's size, of which 9 are six standard deviations of noise.
  constexpr float kClearOfNoise = 9;
  const Sweep& sweep = *record.sweep;
  const Index points = fft_->size()[0], taps = std::ssize(sweep.samples);
  const Index listen = std::max(samples_ - taps, samples_ / 8) + 1;
  record.response.resize(points / 2 + 1);
  lags_.resize(points);
  const auto response = as_row(std::span(record.response));
  fft_->forward(as_row(Samples(record.trace)), response);
  multiply(fft_->device(), response, as_row(std::span(sweep.inverse)));
  fft_->inverse(response, as_row(std::span(lags_)));
  std::fill(lags_.begin() + listen, lags_.begin() + std::max(points - kLead, listen), 0.0F);
  fft_->forward(as_row(Samples(lags_)), response);

  sizes_.resize(listen);
  std::ranges::transform(Samples(lags_).first(listen), sizes_.begin(),
                         [](float x) { return std::isnan(x) ? 0 : std::abs(x); });
  const Index lag = std::ranges::max_element(sizes_) - sizes_.begin();
  const float floor = sizes_[lag] / kClearOfNoise;
  record.event.reset();
  if (2 * std::ranges::count_if(sizes_, [&](float x) { return x < floor; }) < listen) return;
  // A burst may match one part of the sweep, but not most.
  const double amplitude = Fit(record.trace, sweep.samples, lag, {0, samples_}).amplitude;
  int parts = 0;
  for (Index i = 0; i < 4; ++i) {
    const Fit fit(record.trace, sweep.samples, lag, {lag + i * taps / 4, lag + (i + 1) * taps / 4});
    parts += fit.amplitude / amplitude > 0.2;
  }
  if (parts >= 3) record.event = {lag, amplitude};
}

void Misfires::predict(const Spectrum& response, const Sweep& sweep, std::vector<float>& trace) {
  product_.resize(response.size());
  trace.resize(samples_);
  multiply(fft_->device(), as_row(std::span(response)), as_row(std::span(sweep.spectrum)),
           as_row(std::span(product_)));
  fft_->inverse(as_row(std::span(product_)), as_row(std::span(trace)));
}

// Many arrivals may leave no single one clear. But the response explains all of a sweep, and of
// noise no more than the listening time's share of the record.
bool Misfires::find_swept_windows(const StackWeights& weights) {
  constexpr double kLoudestOverMedian = 10;
  predict(loud_.response, *loud_.sweep, model_);
  for (Index i = 0; i < samples_; ++i) model_[i] -= loud_.trace[i];
  is_swept_.assign(weights.windows(), false);
  std::vector<double> powers;
  const auto power_in = [&](Samples trace, Index index) {
    const detail::IndexRange window = weights.window(index);
    return energy_in(trace, window) / (window.end - window.begin);
  };
  for (Index index = 0; index < weights.windows(); ++index) {
    const double power = power_in(loud_.trace, index);
    is_swept_[index] = power_in(model_, index) < 0.45 * power;
    if (is_swept_[index]) powers.push_back(power);
  }
  const double share = static_cast<double>(loud_.sweep->samples.size()) / samples_;
  if (share < 0.25 || std::ssize(powers) < 0.6 * share * weights.windows() ||
      !(dot(model_, model_) < 0.6 * share * dot(loud_.trace, loud_.trace))) {
    is_swept_.clear();
    return false;
  }
  // A window far above the rest may be a burst at the sweep's frequency.
  std::ranges::sort(powers);
  for (Index index = 0; index < weights.windows(); ++index) {
    if (power_in(loud_.trace, index) > kLoudestOverMedian * powers[powers.size() / 2]) {
      is_swept_[index] = false;
    }
  }
  return true;
}

std::vector<Misfires::Evidence> Misfires::judge(const StackWeights& weights) {
  std::vector<Evidence> evidence(weights.windows(), Evidence::none);
  const Samples loud = loud_.trace, quiet = quiet_.trace;
  if (!is_swept_.empty()) predict(loud_.response, *quiet_.sweep, model_);
  const Event event = loud_.event.value_or(Event{});
  const bool lacks_event =
      loud_.event &&
      Fit(quiet, quiet_.sweep->samples, event.lag, {0, samples_}).amplitude / event.amplitude <
          kLeastGain / 2;
  for (Index index = 0; index < weights.windows(); ++index) {
    const detail::IndexRange window = weights.window(index);
    const double energy = energy_in(quiet, window);
    const bool is_quiet = energy < kQuiet * kQuiet * energy_in(loud, window);
    double gain = 0;
    bool lacks = false;
    if (!is_swept_.empty() && is_swept_[index]) {
      gain = Fit(quiet, model_, 0, window).amplitude;
      lacks = gain < kLeastGain;
    } else if (loud_.event) {
      const Fit own(quiet, quiet_.sweep->samples, event.lag, window);
      if (own.energy <
          0.1 * std::min(window.end - window.begin, std::ssize(quiet_.sweep->samples))) {
        continue;
      }
      // The loud window may be mostly noise, so the whole event bounds what it holds.
      const double held = std::min(
          Fit(loud, loud_.sweep->samples, event.lag, window).amplitude / event.amplitude, 1.0);
      const double amplitude = std::max(held, 0.0) * event.amplitude;
      gain = own.amplitude / event.amplitude;
      lacks = gain < kLeastGain &&
              (lacks_event || energy < kQuiet * kQuiet * amplitude * amplitude * own.energy);
    }
    if (lacks && is_quiet) evidence[index] = Evidence::lacks;
    if (gain >= kLeastGain) evidence[index] = Evidence::holds;
  }
  return evidence;
}

// If both records have the quiet one's own event, the loud one has another fleet's sweep as well.
void Misfires::spare_shared_event(const StackWeights& weights, std::vector<Evidence>& evidence) {
  find_response(quiet_);
  if (!quiet_.event) return;
  const auto [lag, own] = *quiet_.event;
  const double shared = Fit(loud_.trace, loud_.sweep->samples, lag, {0, samples_}).amplitude;
  if (!(shared / own > 0.5)) return;
  for (Index index = 0; index < weights.windows(); ++index) {
    const Fit fit(quiet_.trace, quiet_.sweep->samples, lag, weights.window(index));
    if (fit.amplitude / shared > 0.6) {
      evidence[index] = Evidence::holds;
    } else if (fit.energy < 0.1 * weights.window(0).end) {
      evidence[index] = Evidence::none;
    }
  }
}

std::vector<Index> Misfires::mute(StackWeights& weights, const Row& row) {
  const std::vector<Index> candidates = louder_records(weights, row.index);
  if (candidates.empty()) return {};
  const Index windows = weights.windows();
  if (std::exchange(samples_, weights.window(windows - 1).end) != samples_) {
    fft_ = survey::fft_of_at_least(std::max<Index>(samples_, 4));
    sweeps_.clear();
  }
  const auto level = [&](Index record, Index index) -> double& {
    return weights.at(row.index, index)[record];
  };
  double gain = 0;
  const auto loud = std::ranges::find_if(candidates, [&](Index record) {
    double loudest = 0;
    for (Index index = 0; index < windows; ++index) {
      loudest = std::max(loudest, level(record, index));
    }
    gain = 1 / loudest;
    load(record, gain, row, loud_);
    find_response(loud_);
    return find_swept_windows(weights) || loud_.event;
  });
  if (loud == candidates.end()) return {};

  std::vector<Index> muted;
  for (Index record = 0; record < weights.records(); ++record) {
    bool is_quiet = false;
    for (Index index = 0; index < windows; ++index) {
      is_quiet |= level(record, index) > 0 && level(record, index) < kQuiet * level(*loud, index);
    }
    if (!is_quiet) continue;
    load(record, gain, row, quiet_);
    std::vector<Evidence> evidence = judge(weights);
    if (std::ranges::count(evidence, Evidence::lacks) == 0) continue;
    spare_shared_event(weights, evidence);
    if (std::ranges::count(evidence, Evidence::lacks) == 0) continue;
    // The window in which the sweep stops is quiet for the same reason.
    for (Index index = 0; index + 1 < windows; ++index) {
      const bool is_weak = level(record, index) < kQuiet * level(*loud, index);
      if (is_weak && evidence[index + 1] == Evidence::lacks) evidence[index] = Evidence::lacks;
    }
    // Later arrivals are too faint to judge, but a sweep that stopped has none of them either.
    Evidence last = *std::ranges::find_if(evidence, [](Evidence x) { return x != Evidence::none; });
    for (Index index = 0; index < windows; ++index) {
      if (evidence[index] != Evidence::none) last = evidence[index];
      if (last == Evidence::lacks && level(*loud, index) > 0) level(record, index) = 0;
    }
    muted.push_back(record);
  }
  return muted;
}

}  // namespace lagwise::steps
