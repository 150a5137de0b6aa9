// Decides which traces each chunk of a job holds. It is the job's only serial reader.
#pragma once

#include <deque>
#include <exception>

#include "job/open_job.hpp"
#include "job/pipeline.hpp"

namespace lagwise::job {

/// A group's records are read side by side, by position, so no shot is ever held in memory.
class ChunkFinder {
 public:
  /// It gives the groups that start in the job's share, or without shots, the traces in it.
  ChunkFinder(OpenJob& job, const StreamShape& shape);

  /// Returns false at the end.
  bool next(survey::Chunk& chunk);

 private:
  formats::TraceRun find_run(Index first, Index end) const;
  formats::TraceRun find_rows(const survey::Matching& matching) const;
  bool next_of_group(survey::Chunk& chunk);
  bool start_group();
  std::shared_ptr<survey::Group> look_ahead();

  OpenJob& job_;
  StreamShape shape_;
  /// The next trace, or in a group its next row.
  Index next_ = 0;
  std::shared_ptr<survey::Group> group_;
  Index output_ = 0;
  std::deque<std::shared_ptr<survey::Group>> upcoming_;
  bool groups_ended_ = false;
  /// Met while looking ahead. It is thrown when its turn comes.
  std::exception_ptr later_error_;
};

}  // namespace lagwise::job
