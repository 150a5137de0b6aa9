// Runs a job: a source, a list of steps and a sink.
#pragma once

#include <optional>

#include "job/open_job.hpp"
#include "survey/observer.hpp"

namespace lagwise::job {

/// One of several runs that share a job. Their bytes, joined in order, are those of one whole run.
struct Part {
  /// The first brings the file's header, and the last its trailer.
  Share share;
  /// Takes the place of the output file.
  formats::ByteSink* sink = nullptr;
  /// Of the whole job.
  std::optional<Index> output_traces;
  survey::Observer* observer = nullptr;
  /// Those that the parts before it write.
  Index traces_before = 0;
};

struct Outcome {
  /// It lacks what `complete_summary` takes from the rest.
  JobSummary summary;
  survey::Findings findings;
  steps::StageTimes times;
  /// Only of a part that was measured.
  Index bytes = 0;
  int ranks = 1;
  bool on_gpu = false;
  bool had_traces = false;
  bool reads_pipe = false;
  bool writes_pipe = false;
};

/// The whole job, with its reports. Its errors name options in backticks; all else is spelled.
Outcome run(const Request& request, const JobCallbacks& callbacks);

/// For ranks. The first gives the files that show traces of several lengths in this share, and
/// the likely number of traces in all.
std::pair<std::set<Index>, Index> find_uneven_files(const Request& request, const Share& share,
                                                    const std::function<void()>& on_header);
/// The traces and bytes that the part would write. It writes nothing.
Outcome measure_part(const Request& request, const Share& share, const JobCallbacks& callbacks);
Outcome run_part(const Request& request, const Part& part, const JobCallbacks& callbacks);

/// Throws if traces came in, but none would go out.
void check_some_traces(const Request& request, Index traces_out, bool had_traces);
/// Fills in the counts, the spot check's figures and the stages.
void complete_summary(const Request& request, Outcome& outcome);

}  // namespace lagwise::job
