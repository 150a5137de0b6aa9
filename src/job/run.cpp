#include "job/run.hpp"

#include <atomic>
#include <chrono>
#include <mutex>

#include "core/fail.hpp"
#include "core/threads/parallel.hpp"
#include "formats/system/output_file.hpp"
#include "job/chunk_finder.hpp"
#include "job/reports.hpp"
#include "job/worker.hpp"
#include "survey/continuous/continuous.hpp"

namespace lagwise::job {
namespace {

namespace stage = steps::stage;
using survey::Chunk;

/// Passes on progress, and each warning once, from one thread at a time.
class Messenger {
 public:
  Messenger(const Request& request, const JobCallbacks& callbacks)
      : spelling_(request.spelling), callbacks_(callbacks) {}

  formats::Warn warner() {
    return [this](const std::string& message) {
      constexpr std::size_t kMostKept = 100;
      const std::lock_guard lock(mutex_);
      if (!given_.insert(message).second) return;
      const std::string text = spell(message, spelling_).text;
      if (warnings_.size() < kMostKept) warnings_.push_back(text);
      if (callbacks_.warn) callbacks_.warn(text);
    };
  }

  void show(const Chunk& done, const formats::Description& input) {
    if (!callbacks_.progress) return;
    JobProgress progress{done.traces_done};
    if (input.likely_traces > 0) {
      progress.fraction =
          std::min(static_cast<double>(done.traces_done) / *input.likely_traces, 1.0);
    }
    const std::lock_guard lock(mutex_);
    callbacks_.progress(progress);
  }

  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  options::Spelling spelling_;
  const JobCallbacks& callbacks_;
  std::mutex mutex_;
  std::set<std::string> given_;
  std::vector<std::string> warnings_;
};

struct ByteCounter final : formats::ByteSink {
  const std::string& name() const override { return path; }
  void append(std::span<const std::byte> more) override { bytes += std::ssize(more); }
  void commit() override {}

  std::string path;
  Index bytes = 0;
};

Outcome describe(const OpenJob& job, const Device& device, const formats::TraceWriter& writer) {
  const formats::Description& input = job.inputs().description();
  const steps::Setup& setup = job.setup();
  if (!setup.moves_delay.empty() && writer.keeps_times()) setup.interval_us(setup.moves_delay);
  Outcome outcome{.summary = {.samples = setup.traces.samples,
                              .input_samples = input.samples,
                              .interval_us = setup.traces.interval_us,
                              .output = writer.name(),
                              .device = device.name()},
                  .on_gpu = !device.memory().is_host(),
                  .had_traces = !input.is_empty,
                  .reads_pipe = input.is_pipe};
  for (const std::unique_ptr<steps::Step>& step : job.steps()) {
    outcome.summary.steps.push_back(step->summary());
  }
  return outcome;
}

// On a network file system each header is a wait, so all threads read them.
Index count_kept(const OpenJob& job, const Chunk& chunk, int threads) {
  constexpr Index kGrain = 16;
  if (!job.drops_any() || (chunk.group && chunk.group->matching)) return chunk.run.traces;
  std::atomic<Index> count = 0;
  detail::parallel_for(threads, chunk.run.traces, kGrain, [&](Index begin, Index end) {
    std::vector<formats::TraceInfo> infos(end - begin);
    Index position = chunk.run.first + begin;
    job.inputs().list(position, infos);
    for (const formats::TraceInfo& info : infos)
      count += job.drops(info, position++, chunk.shot(0)) ? 0 : 1;
  });
  return count;
}

void begin_observing(const OpenJob& job, survey::Observer& observer) {
  observer.begin({job.inputs().description(), job.interval().known_us(),
                  job.setup().traces.interval_us,
                  [&job](Index position) { return job.inputs().label(position); }});
  const survey::Pilots* pilots = job.pilots();
  if (pilots != nullptr && !pilots->are_per_shot())
    observer.see_pilot(*pilots->first(), std::nullopt);
}

StreamShape shape_for(OpenJob& job, const Device& device, Index value_bytes) {
  const formats::Description& input = job.inputs().description();
  const Index result_samples = job.setup().traces.samples;
  StreamShape shape = shape_stream(input, result_samples, value_bytes, device,
                                   !job.setup().grouping.option.empty());
  // A chunk then holds only results, and larger writes cost the system less.
  if (!job.loads_samples(device)) {
    const Index gain = std::max<Index>(input.samples / result_samples, 1);
    shape.most_traces *= gain;
    shape.most_samples *= gain;
  }
  // A shot's filter takes as long to make as several small chunks do, and the others must go on
  // meanwhile.
  const bool has_room = device.memory().is_host() && !input.is_pipe;
  if (job.groups() != nullptr && has_room && shape.most_traces > 1) shape.slots *= 3;
  return shape;
}

template <class T>
void stream(OpenJob& job, const Device& device, formats::TraceWriter& writer, const Part& part,
            Messenger& messenger, Outcome& outcome) {
  struct Slot {
    Chunk chunk;
    formats::EncodedTraces encoded;
    survey::Findings findings;
  };
  const StreamShape shape = shape_for(job, device, sizeof(T));
  const int threads = shape.shares_chunks ? device.threads() : 1;
  const Device for_chunk = device.memory().is_host()
                               ? Device::cpu(threads)
                               : Device::cuda(device.memory().ordinal(), nullptr, threads);
  std::deque<Worker<T>> workers;
  for (int i = 0; i < shape.workspaces(); ++i)
    workers.emplace_back(job, for_chunk, writer, part.observer);
  std::vector<Slot> slots(shape.slots);
  ChunkFinder finder(job, shape);
  std::atomic<Index> needed_from = 0;
  Index written = part.traces_before;
  steps::StageTimes finding, writing;

  const auto find = [&](int slot) {
    finding.restart();
    job.inputs().release(needed_from);
    const bool found = finder.next(slots[slot].chunk);
    if (found && part.observer != nullptr) {
      slots[slot].chunk.written_before = written;
      written += count_kept(job, slots[slot].chunk, 1);
    }
    finding.lap(stage::kFinding);
    return found;
  };
  const auto process = [&](int workspace, int index) {
    Slot& slot = slots[index];
    slot.findings = {};
    workers[workspace].process(slot.chunk, slot.encoded, slot.findings);
    // Filters are freed as soon as they are done with.
    slot.chunk.group.reset();
    slot.chunk.upcoming.reset();
  };
  const auto deliver = [&](int index) {
    const Slot& slot = slots[index];
    needed_from = slot.chunk.needed_from;
    writing.restart();
    writer.append(slot.encoded);
    writing.lap(stage::kWriting);
    outcome.findings.merge(slot.findings);
    messenger.show(slot.chunk, job.inputs().description());
  };
  stream_chunks(shape, {find, process, deliver});

  if (job.groups() != nullptr) outcome.findings.merge(job.groups()->findings());
  outcome.times.merge(finding);
  for (const Worker<T>& worker : workers) outcome.times.merge(worker.times());
  outcome.times.merge(writing);
  outcome.summary.threads = shape.workspaces();
}

}  // namespace

std::pair<std::set<Index>, Index> find_uneven_files(const Request& request, const Share& share,
                                                    const std::function<void()>& on_header) {
  if (request.settings.has(survey::kShots)) return {};  // cut records have one length
  survey::Inputs inputs(request.read_options(), [](const std::string&) {});
  const Index traces = inputs.description().likely_traces.value_or(0);
  return {inputs.find_uneven_files(share.of(traces), on_header), traces};
}

Outcome measure_part(const Request& request, const Share& share, const JobCallbacks& callbacks) {
  // Large, since no samples are held, but small enough for the job to be stopped soon.
  constexpr StreamShape kShape{.most_traces = 1024, .most_samples = Index{1} << 40};
  Messenger messenger(request, callbacks);
  OpenJob job(request, share, messenger.warner());
  const Device device = job.choose_device();
  ByteCounter counter;
  formats::TraceWriter writer(request.write_options(), job.setup().traces, messenger.warner(),
                              {&counter, share.is_first(), share.is_last()});
  Outcome outcome = describe(job, device, writer);
  ChunkFinder finder(job, kShape);
  for (Chunk chunk; finder.next(chunk); job.inputs().release(chunk.needed_from)) {
    formats::TraceRun written = chunk.run;
    written.traces = count_kept(job, chunk, device.threads());
    written.samples = job.samples_after(written.samples);
    outcome.summary.traces += written.traces;
    outcome.bytes += writer.size_of(written);
    messenger.show(chunk, job.inputs().description());
  }
  writer.finish(job.inputs().trailer());
  outcome.bytes += counter.bytes;
  return outcome;
}

Outcome run_part(const Request& request, const Part& part, const JobCallbacks& callbacks) {
  steps::StageTimes times;
  Messenger messenger(request, callbacks);
  OpenJob job(request, part.share, messenger.warner(), part.observer);
  times.lap(stage::kFinding);
  const Device device = job.choose_device();
  if (part.observer != nullptr) begin_observing(job, *part.observer);
  times.lap(stage::kPlanning);
  formats::TraceWriter writer(
      request.write_options(), job.setup().traces, messenger.warner(),
      {part.sink, part.share.is_first(), part.share.is_last(), part.output_traces});
  times.lap(stage::kWriting);

  Outcome outcome = describe(job, device, writer);
  outcome.writes_pipe = part.sink == nullptr && formats::is_stream(request.output);
  (job.setup().traces.float64 ? stream<double> : stream<float>)(job, device, writer, part,
                                                                messenger, outcome);
  outcome.summary.traces = writer.traces_written();
  if (part.share.count == 1) check_some_traces(request, outcome.summary.traces, outcome.had_traces);
  times.restart();
  writer.finish(job.inputs().trailer());
  times.lap(stage::kWriting);
  outcome.times.merge(times);
  outcome.summary.warnings = messenger.warnings();
  return outcome;
}

void check_some_traces(const Request& request, Index traces_out, bool had_traces) {
  if (traces_out > 0 || !had_traces) return;
  std::string causes;
  for (const char* option : {"drop-aux", "records", "omit-records", "skip-bad-shots"}) {
    if (request.settings.has({.name = option}))
      causes += fmt::format("{}`{}`", causes.empty() ? "" : " and ", option);
  }
  fail(ErrorCode::bad_data,
       "no trace is left to write: {} left out every one; check the input with info", causes);
}

void complete_summary(const Request& request, Outcome& outcome) {
  JobSummary& summary = outcome.summary;
  for (const auto& [name, tally] : outcome.findings.counts) {
    JobCount& count = summary.counts.emplace_back(tally.summarise(name));
    count.message = spell(count.message, request.spelling).text;
  }
  for (const auto& [step, checks] : outcome.findings.checks) {
    summary.steps[step].checked_outputs = checks.outputs;
    summary.steps[step].worst_error = checks.worst;
  }
  summary.stages = outcome.times.entries();
}

Outcome run(const Request& request, const JobCallbacks& callbacks) {
  const auto start = std::chrono::steady_clock::now();
  Reports reports(request);
  request.check();
  reports.check();
  Outcome outcome = run_part(request, {.observer = reports.observer()}, callbacks);
  outcome.summary.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  complete_summary(request, outcome);
  reports.write(outcome.summary, outcome.findings, Messenger(request, callbacks).warner());
  return outcome;
}

}  // namespace lagwise::job
