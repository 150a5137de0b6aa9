// The file job, with its options as names and values.
#include "job.hpp"

#include "arguments.hpp"
#include "core/fail.hpp"
#include "status.hpp"

using namespace lagwise;
using namespace lagwise::c;

namespace {

/// What the pointers of a summary lead to.
struct Latest {
  JobSummary summary;
  std::string warnings;
  std::vector<lagwise_job_count> counts;
};

JobOptions options_of(const lagwise_job& job) {
  JobOptions options;
  for (const lagwise_option& option : to_span(job.options, job.option_count, "options")) {
    const char* name = &required(option.name, "an option's name");
    if (option.value == nullptr || options.emplace(name, option.value).second) continue;
    fail(ErrorCode::invalid_argument, "the option {} is given twice", name);
  }
  return options;
}

}  // namespace

lagwise_job_summary lagwise::c::run(const lagwise_job& job, const JobOptions& options) {
  std::vector<std::string> inputs;
  for (const char* input : to_span(job.inputs, job.input_count, "inputs")) {
    inputs.emplace_back(&required(input, "input"));
  }
  std::string warnings;
  JobCallbacks callbacks;
  callbacks.warn = [&](const std::string& message) { warnings += message + '\n'; };
  if (job.progress != nullptr) {
    callbacks.progress = [&](const JobProgress& done) {
      if (job.progress(job.context, done.traces, done.fraction.value_or(-1)) != 0)
        throw Cancelled();
    };
  }
  JobSummary finished = run_job(&required(job.command, "command"), inputs,
                                &required(job.output, "output"), options, callbacks);

  thread_local Latest latest;
  latest = {std::move(finished), std::move(warnings)};
  const JobSummary& done = latest.summary;
  for (const JobCount& count : done.counts) {
    latest.counts.push_back({count.name.c_str(), count.count, count.message.c_str()});
    if (count.is_warning) latest.warnings += count.message + '\n';
  }
  return {.traces = done.traces,
          .samples = done.samples,
          .input_samples = done.input_samples,
          .interval_us = done.interval_us.value_or(0),
          .checked_outputs = done.checked_outputs(),
          .worst_error = done.worst_error(),
          .seconds = done.seconds,
          .device = done.device.c_str(),
          .warnings = latest.warnings.c_str(),
          .counts = latest.counts.data(),
          .count_kinds = latest.counts.size()};
}

lagwise_status lagwise_run_job(const lagwise_job* job, lagwise_job_summary* summary) {
  return guarded([&] {
    lagwise_job_summary& result = required(summary, "summary") = {};
    const JobOptions options = options_of(required(job, "job"));
    result = run(*job, options);
  });
}

int64_t lagwise_count_of(const lagwise_job_summary* summary, const char* name) {
  if (summary == nullptr || name == nullptr) return 0;
  for (const lagwise_job_count& count : std::span(summary->counts, summary->count_kinds)) {
    if (std::string_view(name) == count.name) return count.count;
  }
  return 0;
}
