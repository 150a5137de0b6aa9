// The shots of a job in order, and the user's choice among them.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "survey/shot_scanner.hpp"

namespace lagwise::survey {

inline constexpr options::Option kSkipBadShots{
    .name = "skip-bad-shots", .help = "Leave out a shot that would stop the job, and count it"};
inline constexpr options::Option kShotTraces{
    .name = "shot-traces",
    .value = "N",
    .help = "The traces in every shot, if record numbers do not tell",
    .type = options::Type::integer,
    .range = {1, formats::kMostSamples}};

options::OptionGroup shot_options();

class ShotQueue {
 public:
  struct Hooks {
    /// Sees each shot once, in order, as soon as it is scanned.
    std::function<void(Shot&)> on_scan;
    /// As in the scanner's rules.
    std::function<bool(const Shot&)> may_be_cut;
  };

  ShotQueue(Inputs& inputs, const options::Settings& settings, Hooks hooks);

  /// Whether the user takes or omits ranges of records.
  bool has_ranges() const { return !taken_.empty() || !omitted_.empty(); }

  /// Each gives null past the end. Omitted shots are among those that they give.
  std::shared_ptr<Shot> peek(Index ahead);
  std::shared_ptr<Shot> take();

 private:
  Inputs& inputs_;
  std::function<void(Shot&)> on_scan_;
  ShotScanner scanner_;
  std::vector<detail::IndexRange> taken_;
  std::vector<detail::IndexRange> omitted_;
  std::deque<std::shared_ptr<Shot>> waiting_;
  bool has_kept_one_ = false;
  bool has_kept_last_ = false;
};

}  // namespace lagwise::survey
