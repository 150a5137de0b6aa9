#include "job/chunk_finder.hpp"

#include <algorithm>
#include <limits>

namespace lagwise::job {
namespace {

using formats::TraceRun;
using survey::Group;

// Each holds its filters' tables.
constexpr Index kMostShotsAhead = 16;

Index rows_of(const Group& group) {
  return group.matching ? std::ssize(group.matching->rows) : group.shots.front()->traces;
}

}  // namespace

ChunkFinder::ChunkFinder(OpenJob& job, const StreamShape& shape)
    : job_(job), shape_(shape), next_(job.own().begin) {}

TraceRun ChunkFinder::find_run(Index first, Index end) const {
  const Index usual = std::max<Index>(job_.inputs().description().samples, 1);
  const auto most_of = [&](Index samples) {
    return std::max<Index>(shape_.most_samples / samples, 1);
  };
  TraceRun run =
      job_.inputs().find(first, std::min({end - first, shape_.most_traces, most_of(usual)}));
  if (run.traces > 0) run.traces = std::min(run.traces, most_of(run.samples));
  return run;
}

TraceRun ChunkFinder::find_rows(const survey::Matching& matching) const {
  TraceRun run = matching.rows[next_];
  run.first = next_;
  const Index most =
      std::min({shape_.most_traces, shape_.most_samples / run.samples}) / matching.records;
  while (run.traces < most && run.end() < std::ssize(matching.rows) &&
         matching.rows[run.end()].samples == run.samples &&
         matching.rows[run.end()].header_size == run.header_size) {
    ++run.traces;
  }
  return run;
}

bool ChunkFinder::next(survey::Chunk& chunk) {
  if (job_.groups() != nullptr) return next_of_group(chunk);
  if (next_ >= job_.own().end) return false;
  const TraceRun run = find_run(next_, job_.own().end);
  chunk = {.run = run, .is_first = next_ == 0, .traces_done = run.end(), .needed_from = run.end()};
  next_ += run.traces;
  return run.traces > 0;
}

bool ChunkFinder::start_group() {
  next_ = 0;
  if (group_ && ++output_ < group_->outputs) return true;
  output_ = 0;
  if (!upcoming_.empty()) {
    group_ = std::move(upcoming_.front());
    upcoming_.pop_front();
    return true;
  }
  if (later_error_) std::rethrow_exception(later_error_);
  group_ = groups_ended_ ? nullptr : job_.groups()->next();
  return group_ != nullptr;
}

bool ChunkFinder::next_of_group(survey::Chunk& chunk) {
  while (!group_ || next_ == rows_of(*group_)) {
    if (start_group()) continue;
    if (job_.pilots() != nullptr && job_.own().end == std::numeric_limits<Index>::max()) {
      job_.pilots()->finish();
    }
    return false;
  }
  const survey::Shot& first = *group_->shots.front();
  const TraceRun run =
      group_->matching ? find_rows(*group_->matching) : find_run(first.first + next_, first.end());
  chunk = {.group = group_, .run = run, .output = output_, .is_first = next_ == 0};
  next_ += run.traces;
  chunk.traces_done = group_->traces_before + next_ * chunk.records();
  const bool is_read_once = !group_->matching && output_ + 1 == group_->outputs;
  chunk.needed_from = is_read_once ? run.end() : group_->first;
  chunk.upcoming = look_ahead();
  return true;
}

// Twice what can be under way is time enough to prepare a filter.
std::shared_ptr<Group> ChunkFinder::look_ahead() {
  if (shape_.workspaces() == 1 || job_.inputs().description().is_pipe || groups_ended_)
    return nullptr;
  Index traces = (rows_of(*group_) - next_) * std::ssize(group_->shots);
  Index shots = 0;
  for (const std::shared_ptr<Group>& group : upcoming_) {
    traces += rows_of(*group) * std::ssize(group->shots);
    shots += std::ssize(group->shots);
  }
  if (traces >= 2 * shape_.slots * shape_.most_traces || shots >= kMostShotsAhead) return nullptr;
  std::shared_ptr<Group> group;
  try {
    group = job_.groups()->next();
  } catch (...) {
    later_error_ = std::current_exception();
  }
  groups_ended_ = group == nullptr;
  if (group) upcoming_.push_back(group);
  return group;
}

}  // namespace lagwise::job
