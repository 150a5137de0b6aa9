#include "seismic/correlation_step.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "io/finite_samples.hpp"

namespace lagwise::seismic {
namespace {

constexpr Index kMostPlanBytes = 48 << 20;

}  // namespace

template <class T>
CorrelationStep<T>::CorrelationStep(Device device, std::vector<T> pilot,
                                    const CorrelatorOptions& options, double delay_shift_ms)
    : device_(std::move(device)),
      pilot_(std::move(pilot)),
      options_(options),
      delay_shift_ms_(delay_shift_ms) {}

// The pilot, its spectrum and the transform's tables, generously.
template <class T>
Index CorrelationStep<T>::estimated_bytes(Index samples) const {
  return (16 << 10) + 6 * (samples + std::ssize(pilot_)) * Index{sizeof(T)};
}

template <class T>
Correlator<T> CorrelationStep<T>::correlator_for(Index samples) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find_if(plans_, [&](const auto& plan) { return plan.first == samples; });
  if (found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
  } else {
    plans_.emplace_front(samples, Correlator<T>(device_, pilot_, {samples}, options_));
    plan_bytes_ += estimated_bytes(samples);
  }
  for (; plan_bytes_ > kMostPlanBytes && plans_.size() > 1; plans_.pop_back()) {
    plan_bytes_ -= estimated_bytes(plans_.back().first);
  }
  return plans_.front().second;
}

template <class T>
void CorrelationStep<T>::operator()(io::TraceBatch<T>& batch, Findings& findings) {
  if (options_.lags == Lags::valid() && batch.samples() < std::ssize(pilot_)) {
    fail(ErrorCode::bad_data,
         "trace {} has {} samples, fewer than the pilot's {}; choose the lags with --listen or "
         "--lags",
         batch.number(0), batch.samples(), pilot_.size());
  }
  std::vector<bool> is_finite(batch.traces());
  for (Index row = 0; row < batch.traces(); ++row) {
    is_finite[row] = io::all_finite(batch.trace(row));
  }

  const Correlator<T> correlate = correlator_for(batch.samples());
  batch.transform(correlate.lags().count(), correlate);
  batch.delay_shift_ms += delay_shift_ms_;

  for (Index row = 0; row < batch.traces(); ++row) {
    if (kind_of(batch.header(row)) == io::TraceKind::dead) {
      std::ranges::fill(batch.trace(row), T{0});
      findings.dead.add(batch.number(row));
    } else if (!is_finite[row]) {
      findings.not_finite.add(batch.number(row));
    } else if (!io::all_finite(batch.trace(row))) {
      findings.overflowed.add(batch.number(row));
    }
  }
}

template class CorrelationStep<float>;
template class CorrelationStep<double>;

}  // namespace lagwise::seismic
