// From a shot's pilot to the plans that its traces are correlated with.
#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>
#include <utility>
#include <variant>
#include <vector>

#include "lagwise/correlator.hpp"
#include "steps/step.hpp"

namespace lagwise::steps {

/// What a job's first pilot settles for all of its shots.
struct CorrelationSettings {
  /// Of a trace of `samples` samples, before any filter's lead. It may be empty.
  Lags lags_for(Index samples) const;

  /// A named window follows each trace's length.
  CorrelatorOptions options;
  Index taps = 0;
  bool float64 = false;
};

/// A pilot with the later steps folded in, and its plans for each trace length. Any number of
/// threads may use it.
class PlannedFilter {
 public:
  PlannedFilter(std::shared_ptr<const survey::Pilot> pilot, Filter filter,
                const CorrelationSettings& settings);

  const survey::Pilot& pilot() const { return *pilot_; }
  /// They are exact in the type of the job's samples.
  const std::vector<double>& taps() const { return filter_.taps; }
  CorrelatorOptions options_for(Index samples) const;
  /// What the correlator's results must still be multiplied by.
  double gain() const { return gain_; }

  /// `more_lags` go on after the job's last, for a trace that holds several records.
  template <class T>
  Correlator<T> correlator_for(const Device& device, Index samples, Index more_lags = 0);
  Index estimated_bytes(Index samples) const;

 private:
  using Plan = std::variant<Correlator<float>, Correlator<double>>;

  void keep_scale();

  std::shared_ptr<const survey::Pilot> pilot_;
  Filter filter_;
  CorrelationSettings settings_;
  double gain_ = 1;

  std::mutex mutex_;
  // By the trace's length and the further lags, the last used first.
  std::list<std::pair<std::pair<Index, Index>, Plan>> plans_;
  Index plan_bytes_ = 0;
};

/// The filters of a job. Any number of threads may use it.
class Filters {
 public:
  using Shared = std::shared_ptr<PlannedFilter>;

  /// Those of `steps` that fold are folded in, in their order.
  Filters(const std::vector<std::unique_ptr<Step>>& steps, const CorrelationSettings& settings,
          std::shared_ptr<const survey::Pilot> first)
      : steps_(steps), settings_(settings), first_(std::move(first)) {}

  const CorrelationSettings& settings() const { return settings_; }
  bool has_folds() const {
    return std::ranges::count(steps_, Step::Folds::never, &Step::folds) < std::ssize(steps_);
  }

  /// For a record of a group, and one of its outputs. The group is null in a job without shots.
  Shared of(survey::Group* group, Index record, Index output);
  /// Has each folded step check what it does to that filter.
  void check(survey::Group* group, Index record, Index output, survey::Findings& findings) const;

 private:
  const std::shared_ptr<const survey::Pilot>& pilot_of(const survey::Group* group,
                                                       Index record) const;
  bool differ_by_shot() const;
  Filter fold(survey::Group* group, Index record, Index output, survey::Findings* findings) const;
  Shared reuse_or_make(survey::Group* group, Index record, Index output);

  const std::vector<std::unique_ptr<Step>>& steps_;
  CorrelationSettings settings_;
  std::shared_ptr<const survey::Pilot> first_;

  // Recorders mostly repeat one digital pilot, or cycle through a few.
  std::mutex mutex_;
  std::list<Shared> recent_;
  std::mutex first_mutex_;
  Shared of_first_;
};

}  // namespace lagwise::steps
