// Gathers shots into groups, and decides which of them the job takes.
#pragma once

#include <deque>
#include <functional>

#include "survey/findings.hpp"
#include "survey/shot_queue.hpp"
#include "survey/source_points.hpp"

namespace lagwise::survey {

inline constexpr CountKind kDropped{"dropped", "Auxiliary traces dropped: {1}"};

class GroupFinder {
 public:
  struct Rules {
    Grouping grouping;
    /// It gives the groups that have this many traces before them.
    detail::IndexRange own;
    bool drops_auxiliary = false;
    bool skips_bad_shots = false;
    /// Otherwise a wrong guess at where a shot ends would change no result.
    bool minds_doubts = true;
    /// Each throws for what is bad.
    std::function<void(Shot&)> admit_shot;
    std::function<void(Group&)> admit_group;
    /// If set, it sees each shot once its fate is known, and may add to its columns in the log.
    std::function<void(Shot&)> inspect;
    bool keeps_log = false;
  };

  GroupFinder(ShotQueue& shots, Inputs& inputs, Rules rules)
      : shots_(shots), inputs_(inputs), rules_(std::move(rules)) {}

  /// Null at the end.
  std::shared_ptr<Group> next();
  /// The shots that it left out, the traces that it dropped, and the log.
  const Findings& findings() const { return findings_; }

 private:
  bool is_own(Index traces_before) const;
  std::shared_ptr<Shot> take_wanted();
  Shots gather();
  void check_in_step(const Shots& shots) const;
  /// The record after a stack by count, if it is at the same point.
  std::shared_ptr<Shot> next_at_point(const Shot& last);
  void check_none_pushed_out(const Shots& shots, const Shot& kept);
  std::shared_ptr<Group> admit(const Shots& shots);
  std::shared_ptr<Group> join(const Shots& shots) const;
  /// The message of what `work` throws, if the job skips such faults.
  std::optional<std::string> fault_of(const std::function<void()>& work) const;
  void skip(Shot& shot, const std::string& reason);
  void log(Shot& shot, const std::string& reason);

  ShotQueue& shots_;
  Inputs& inputs_;
  Rules rules_;
  Findings findings_;
  Index groups_ = 0;
  Index traces_ = 0;
  std::optional<std::deque<Shots>> points_;
  std::pair<std::int32_t, std::int32_t> last_numbers_;  // the range of the last stack's
  std::optional<Index> number_step_;                    // between the records of the first stack
};

}  // namespace lagwise::survey
