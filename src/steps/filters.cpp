#include "steps/filters.hpp"

#include <algorithm>
#include <cmath>

#include "steps/spectrum.hpp"
#include "survey/pilot_shape.hpp"

namespace lagwise::steps {
namespace {

using survey::Group;
using survey::Pilot;

constexpr Index kMostPlanBytes = 48 << 20;
constexpr Index kMostRecentBytes = 16 << 20;
constexpr Index kMostRecent = 8;

bool is_same(const Pilot& one, const Pilot& other) {
  return one.samples == other.samples && one.delay_ms == other.delay_ms && one.sweep == other.sweep;
}

}  // namespace

Lags CorrelationSettings::lags_for(Index samples) const {
  if (options.lags.window == Lags::Window::given) return options.lags;
  return {0, options.lags == Lags::valid() ? std::max<Index>(samples - taps, -1) : samples - 1};
}

PlannedFilter::PlannedFilter(std::shared_ptr<const Pilot> pilot, Filter filter,
                             const CorrelationSettings& settings)
    : pilot_(std::move(pilot)), filter_(std::move(filter)), settings_(settings) {
  if (settings_.options.scale != Scale::none && filter_.taps != pilot_->samples) keep_scale();
  survey::round_and_check(filter_.taps, "the filter from " + pilot_->name, settings_.float64);
}

// A correlator scales by its own filter's energy, but the job scales by the pilot's.
void PlannedFilter::keep_scale() {
  Scale& scale = settings_.options.scale;
  const double pilot_norm = norm_of(pilot_->samples);
  const double ratio = norm_of(filter_.taps) / pilot_norm;
  if (scale == Scale::coefficient) {
    gain_ = ratio;
    return;
  }
  const double divisor = scale == Scale::energy ? ratio * ratio : pilot_norm;
  for (double& tap : filter_.taps) tap /= divisor;
  if (scale == Scale::norm) scale = Scale::none;
}

CorrelatorOptions PlannedFilter::options_for(Index samples) const {
  const Lags lags = settings_.lags_for(samples);
  CorrelatorOptions options = settings_.options;
  options.lags = {lags.first - filter_.lead, lags.last - filter_.lead};
  return options;
}

// The pilot, its spectrum and the transform's tables, generously.
Index PlannedFilter::estimated_bytes(Index samples) const {
  return (16 << 10) + 6 * (samples + std::ssize(taps())) * Index{sizeof(double)};
}

template <class T>
Correlator<T> PlannedFilter::correlator_for(const Device& device, Index samples, Index more_lags) {
  const std::pair key(samples, more_lags);
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find_if(plans_, [&](const auto& plan) { return plan.first == key; });
  if (found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
  } else {
    const std::vector<T> narrow(taps().begin(), taps().end());
    CorrelatorOptions options = options_for(samples);
    options.lags.last += more_lags;
    plans_.emplace_front(key, Correlator<T>(device, narrow, {samples}, options));
    plan_bytes_ += estimated_bytes(samples);
  }
  for (; plan_bytes_ > kMostPlanBytes && plans_.size() > 1; plans_.pop_back()) {
    plan_bytes_ -= estimated_bytes(plans_.back().first.first);
  }
  return std::get<Correlator<T>>(plans_.front().second);
}

template Correlator<float> PlannedFilter::correlator_for(const Device&, Index, Index);
template Correlator<double> PlannedFilter::correlator_for(const Device&, Index, Index);

const std::shared_ptr<const Pilot>& Filters::pilot_of(const Group* group, Index record) const {
  return group != nullptr ? group->shots[record]->pilot : first_;
}

bool Filters::differ_by_shot() const {
  return std::ranges::count(steps_, Step::Folds::by_shot, &Step::folds) > 0;
}

Filter Filters::fold(Group* group, Index record, Index output, survey::Findings* findings) const {
  const Pilot& pilot = *pilot_of(group, record);
  Filter filter{pilot.samples};
  const auto needed_taps = [&](Index samples) {
    Index reach = 0;
    for (const std::unique_ptr<Step>& step : steps_) reach += step->reach();
    // Shorter traces have no more lags.
    const Lags lags = settings_.lags_for(samples);
    return detail::IndexRange{-lags.last - reach, samples - lags.first + reach};
  };
  for (Index i = 0; i < std::ssize(steps_); ++i) {
    const Step::Folds folds = steps_[i]->folds();
    if (folds == Step::Folds::never) continue;
    steps_[i]->fold(filter, {pilot, folds == Step::Folds::by_shot ? group : nullptr, record, output,
                             findings != nullptr ? &findings->checks[i] : nullptr, needed_taps});
  }
  return filter;
}

void Filters::check(Group* group, Index record, Index output, survey::Findings& findings) const {
  std::unique_lock<std::mutex> lock;
  if (group != nullptr) lock = std::unique_lock(group->mutex);
  fold(group, record, output, &findings);
}

Filters::Shared Filters::reuse_or_make(Group* group, Index record, Index output) {
  const std::shared_ptr<const Pilot>& pilot = pilot_of(group, record);
  const auto make = [&] {
    return std::make_shared<PlannedFilter>(pilot, fold(group, record, output, nullptr), settings_);
  };
  if (differ_by_shot()) return make();
  if (pilot == first_ || is_same(*pilot, *first_)) {
    const std::lock_guard lock(first_mutex_);
    if (!of_first_) of_first_ = make();
    return of_first_;
  }
  std::unique_lock lock(mutex_);
  for (const Shared& filter : recent_) {
    if (is_same(filter->pilot(), *pilot)) return filter;
  }
  lock.unlock();
  Shared filter = make();
  const Index room =
      kMostRecentBytes / filter->estimated_bytes(group->shots[record]->lead.run.samples);
  Shared oldest;  // freed outside the lock
  lock.lock();
  recent_.push_front(filter);
  if (std::ssize(recent_) > std::clamp<Index>(room, 1, kMostRecent)) {
    oldest = std::move(recent_.back());
    recent_.pop_back();
  }
  lock.unlock();
  return filter;
}

Filters::Shared Filters::of(Group* group, Index record, Index output) {
  if (group == nullptr) return reuse_or_make(group, record, output);
  const std::lock_guard lock(group->mutex);
  std::any& kept = group->attachments["filters"];
  if (!kept.has_value()) kept = std::vector<Shared>(group->shots.size() * group->outputs);
  Shared& filter = std::any_cast<std::vector<Shared>&>(kept)[record * group->outputs + output];
  if (!filter) filter = reuse_or_make(group, record, output);
  return filter;
}

}  // namespace lagwise::steps
