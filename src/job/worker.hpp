// One thread's part of a job: it takes a chunk from the read to the encoded bytes while that is in
// its cache.
#pragma once

#include <any>
#include <vector>

#include "job/open_job.hpp"
#include "survey/observer.hpp"

namespace lagwise::job {

template <class T>
class Worker {
 public:
  /// `device` is the one for a chunk. Nothing is allocated until a thread uses the worker.
  Worker(const OpenJob& job, const Device& device, const formats::TraceWriter& writer,
         survey::Observer* observer);

  void process(const survey::Chunk& chunk, formats::EncodedTraces& encoded,
               survey::Findings& findings);

  const steps::StageTimes& times() const { return times_; }

 private:
  using Batch = survey::TraceBatch<T>;

  /// Runs the steps before `end`, which pull from those before them.
  void produce(Index end, std::span<const Index> records, Batch& batch, survey::Findings* findings,
               bool may_stay_on_device);
  void load(Index record, Batch& batch, survey::Findings* findings);
  void read(const formats::TraceRun& run, Batch& batch, Index row);
  void read_matched(Index record, Batch& batch);
  void show_input(Batch& batch);
  void show_dropped(const survey::Matching& matching);
  void check_range(survey::Findings& findings);

  const OpenJob& job_;
  Device device_;
  const formats::TraceWriter& writer_;
  survey::Observer* observer_;
  bool only_lists_;  // a step reads the samples

  const survey::Chunk* chunk_ = nullptr;
  Index chunks_ = 0;
  std::vector<Index> records_;
  Batch batch_;
  formats::ReadBuffer buffer_;
  std::vector<std::any> kept_;  // by each step
  steps::StageTimes times_;
};

}  // namespace lagwise::job
