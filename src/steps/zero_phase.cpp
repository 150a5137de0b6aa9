#include "steps/zero_phase.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "formats/finite_samples.hpp"
#include "steps/spot_check.hpp"
#include "survey/pilots.hpp"

namespace lagwise::steps {
namespace {

constexpr std::string_view kStage = "filtering";
constexpr double kLeastShare = 1e-3;

constexpr survey::CountKind kOverflowed{
    "filter_overflowed", "the filtered samples overflowed in {0}; scale the traces down", true};

// Makes the result that of a trace that goes on at its mean, so that a bias is no step at its ends.
template <class T>
void extend_by_mean(std::span<const T> trace, std::span<const double> taps, std::span<T> result) {
  const Index samples = std::ssize(trace);
  const Index reach = std::ssize(taps) / 2;
  const double mean = std::accumulate(trace.begin(), trace.end(), 0.0) / samples;
  double outside = 0;
  for (Index t = reach - 1; t >= 0; --t) {
    outside += mean * taps[reach - 1 - t];
    if (t >= samples) continue;
    result[t] += static_cast<T>(outside);
    result[samples - 1 - t] += static_cast<T>(outside);
  }
}

}  // namespace

template <class T>
struct ZeroPhaseStep::Plan {
  Index samples = 0;
  std::optional<Correlator<T>> correlator;
  /// As rounded for it.
  std::vector<double> taps;
};

ZeroPhaseStep::ZeroPhaseStep(const Setup& setup, std::vector<double> taps,
                             const std::string& request)
    : taps_(std::move(taps)),
      is_folded_(setup.pilots != nullptr),
      keeps_failed_(setup.settings.has(kKeepFailedTraces)) {
  if (!is_folded_) return;
  const survey::Pilot& pilot = *setup.pilots->first();
  const std::vector<double> samples = normalised(pilot.samples);
  passed_share_ = energy_of(transforms_.convolve(samples, taps_)) / energy_of(samples);
  if (passed_share_ >= kLeastShare) return;
  fail(ErrorCode::invalid_argument,
       "{} lies outside the sweep's band: it would keep {:.2g}% of the energy of {}", request,
       100 * passed_share_, pilot.name);
}

void ZeroPhaseStep::fold(Filter& filter, const FilterUse& use) const {
  std::vector<double> taps = transforms_.convolve(filter.taps, taps_);
  if (use.checks != nullptr) {
    Judge judge{"the filter from " + use.pilot.name};
    check_convolution(filter.taps, taps_, taps, judge);
    use.checks->merge(judge.checks);
  }
  filter.taps = std::move(taps);
  filter.lead += reach();
  filter.shaping.push_back(taps_);
}

template <class T>
void ZeroPhaseStep::filter(const Work<T>& work) const {
  TraceBatch<T>& batch = work.batch;
  work.pull();
  if (batch.traces() == 0) return;
  const Index samples = batch.samples();
  const CorrelatorOptions options{.lags = {-reach(), samples - 1 - reach()}};
  Plan<T>& plan = work.template state<Plan<T>>();
  if (!plan.correlator || plan.samples != samples) {
    const std::vector<T> narrow(taps_.begin(), taps_.end());
    plan = {samples,
            Correlator<T>(work.device, narrow, {samples}, options),
            {narrow.begin(), narrow.end()}};
    work.times.lap(stage::kPlanning);
  }
  batch.transform(samples, [&](View<const T, 2> traces, View<T, 2> results) {
    plan.correlator->on(work.device)(traces, results);
    work.times.lap(kStage);
    for (Index row = 0; row < batch.traces(); ++row) {
      if (!is_spot_checked(batch.position(row))) continue;
      work.add_checks(check_correlation<T>(
          {work.device, traces[row], results[row], batch.position(row), work.label(row)}, plan.taps,
          options));
    }
    for (Index row = 0; row < batch.traces(); ++row) {
      extend_by_mean<T>({traces[row].data(), traces[row].data() + samples}, taps_,
                        {results[row].data(), results[row].data() + samples});
    }
  });
  for (Index row = 0; row < batch.traces(); ++row) {
    if (batch.health(row) != Health::live || formats::all_finite(batch.trace(row))) continue;
    fail_trace(kOverflowed, work.label(row), keeps_failed_, work.findings);
    batch.health(row) = Health::not_finite;
  }
}

}  // namespace lagwise::steps
