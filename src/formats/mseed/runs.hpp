// Joins the records of each channel into gapless runs, and remembers where they lie.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "formats/mseed/record.hpp"

namespace lagwise::formats::mseed {

/// Whole records, among which all those of the run's channel are the run's.
struct Extent {
  Index offset = 0;
  std::int32_t bytes = 0;
  std::int32_t first_sample = 0;
};

struct Channel {
  /// As its records store it, and as people write it.
  std::string identifier;
  std::string name;
  /// Counted from 1, in the order of first appearance.
  int number = 0;
};

struct Run {
  const Channel* channel = nullptr;
  Time start;
  double interval_us = 0;
  Index samples = 0;
  /// Version 2 rounds its times to 0.1 ms, unless blockette 1001 adds the microseconds.
  bool may_be_rounded = false;
  /// It has several records, whose stamps therefore bear out its interval.
  bool is_confirmed = false;
  std::vector<Extent> extents;
};

class RunIndex {
 public:
  /// Takes the next record of the file that has samples.
  void add(const Record& record, Index offset);
  /// After bytes that are no sound record, which no extent may span.
  void break_extents() { barrier_ = end_; }
  /// Puts each channel's runs together, in the order of time. No record may follow.
  void finish();

  const std::vector<Run>& runs() const { return runs_; }

 private:
  std::deque<Channel> channels_;
  /// The place of each channel's last run, by its identifier.
  std::map<std::string_view, std::size_t> last_runs_;
  std::vector<Run> runs_;
  Index end_ = 0;
  Index barrier_ = -1;
};

}  // namespace lagwise::formats::mseed
