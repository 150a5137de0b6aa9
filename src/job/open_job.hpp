// A job with its files open, and everything settled that needed their headers.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "job/request.hpp"
#include "steps/step.hpp"
#include "survey/group_finder.hpp"
#include "survey/observer.hpp"
#include "survey/pilots.hpp"

namespace lagwise::job {

/// One of `count` equal stretches of the inputs' traces. None of the inputs is a pipe, unless
/// `count` is 1.
struct Share {
  int index = 0;
  int count = 1;
  /// What `find_uneven_files` gives for all the shares.
  std::optional<std::set<Index>> uneven_files;

  bool is_first() const { return index == 0; }
  bool is_last() const { return index + 1 == count; }
  /// Its positions among about this many. The last share has no end.
  detail::IndexRange of(Index traces) const;
};

class OpenJob {
 public:
  OpenJob(const Request& request, const Share& share, formats::Warn warn,
          survey::Observer* observer = nullptr);

  const Request& request() const { return request_; }
  survey::Inputs& inputs() { return *inputs_; }
  const survey::Inputs& inputs() const { return *inputs_; }
  const survey::Interval& interval() const { return interval_; }
  /// Null unless the job correlates.
  const survey::Pilots* pilots() const { return pilots_.get(); }
  const std::vector<std::unique_ptr<steps::Step>>& steps() const { return steps_; }
  /// As the last step left it.
  const steps::Setup& setup() const { return *setup_; }
  /// Null in a job that has no use for shots.
  survey::GroupFinder* groups() { return groups_ ? &*groups_ : nullptr; }
  /// Its share's positions.
  detail::IndexRange own() const { return own_; }

  /// Otherwise a step reads them itself.
  bool loads_samples(const Device& device) const;
  /// A trace's length after the last step.
  Index samples_after(Index samples) const;
  /// As the user asked, or else whichever should finish the whole input first.
  Device choose_device() const;

  /// Throws if the trace must stop the job. Any threads may call these two.
  void check(const survey::Shot::Trace& trace, const survey::Shot* shot) const;
  /// A shot's own pilot counts as auxiliary, whatever its code.
  bool drops(const formats::TraceInfo& info, Index position, const survey::Shot* shot) const;
  bool drops_any() const { return drops_auxiliary_; }

 private:
  std::unique_ptr<survey::Inputs> open_inputs(const Share& share);
  void make_steps();
  void find_groups();
  void admit(survey::Shot& shot);
  bool has_shots_to_show();
  void inspect(survey::Shot& shot) const;

  const Request& request_;
  formats::Warn warn_;
  survey::Observer* observer_;
  bool drops_auxiliary_;
  std::unique_ptr<survey::Pilots> pilots_;
  std::unique_ptr<survey::Inputs> inputs_;
  detail::IndexRange own_;
  survey::Interval interval_;
  survey::ShotQueue shots_;
  std::vector<std::unique_ptr<steps::Step>> steps_;
  std::optional<steps::Setup> setup_;
  std::optional<survey::GroupFinder> groups_;
  bool checks_numbers_ = false;
};

}  // namespace lagwise::job
