#include "mpi/shared_job.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/fail.hpp"
#include "formats/system/output_file.hpp"
#include "formats/system/signals.hpp"
#include "job/reports.hpp"
#include "mpi/node.hpp"
#include "mpi/system/file_stretch.hpp"

namespace lagwise::app::mpi {
namespace {

using job::Outcome;
using Kind = job::DeviceRequest::Kind;
using Texts = std::vector<std::string>;

void add_new(Texts& texts, const Texts& later) {
  std::set<std::string> known(texts.begin(), texts.end());
  for (const std::string& text : later) {
    if (known.insert(text).second) texts.push_back(text);
  }
}

void refuse_streams(const Facts& files) {
  for (const auto& [what, path] : files) {
    if (!formats::is_stream(path)) continue;
    fail(ErrorCode::invalid_argument,
         "the {} {} is not a regular file, and ranks cannot share a pipe or a device; name a file "
         "that every node can reach, or use lagwise",
         what, path);
  }
}

// Better now than after an hour, when MPI would also complain once for each rank.
void check_room(const formats::OutputFile& file, Index bytes) {
  std::error_code unknown;
  const std::filesystem::space_info disk = std::filesystem::space(file.unfinished_path(), unknown);
  if (unknown || disk.capacity == 0 || std::cmp_less_equal(bytes, disk.free)) return;
  fail(ErrorCode::io_failure, "cannot write {}: it needs {} bytes, but its disk has only {} free",
       file.name(), grouped(bytes), grouped(static_cast<Index>(disk.free)));
}

/// Each rank checks its share of the input's headers, measures what it will write, and then writes
/// that after the bytes of the ranks before it.
class SharedJob {
 public:
  SharedJob(Team& team, const CommandLine& line) : team_(team), console_(line.quiet, line.report) {
    phase([&] { reports_.emplace(request_.emplace(job_request(line))); });
  }

  void run() {
    const auto start = std::chrono::steady_clock::now();
    steps::StageTimes times;
    open_output();
    find_uneven_files();
    const Outcome measured = measure();
    times.lap(steps::stage::kFinding);
    choose_device(measured.on_gpu);
    Outcome outcome = write(measured);
    outcome.times.merge(times);
    gather(outcome);
    phase([&] {
      if (!team_.leads()) return;
      output_->commit();
      outcome.summary.seconds =
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      outcome.summary.warnings = warned_;
      complete_summary(*request_, outcome);
      reports_->write(outcome.summary, outcome.findings, console_.warner());
      console_.summarise(*request_, outcome);
    });
  }

 private:
  /// All ranks do the work, and then go on or fail together.
  void phase(const std::function<void()>& work) {
    const std::optional<Failure> failure = team_.attempt(work);
    team_.combine(warnings_, add_new);
    const std::size_t told = warned_.size();
    if (team_.leads()) add_new(warned_, warnings_);
    warnings_.clear();
    for (const std::string& warning : std::span(warned_).subspan(told)) console_.warner()(warning);
    if (failure) throw SharedFailure(*failure);
  }

  // The shares are equal, so the first one's progress stands for all.
  JobCallbacks callbacks(bool shows_progress) {
    return {[this, show = shows_progress && team_.leads() ? console_.progress()
                                                          : nullptr](const JobProgress& own) {
              team_.check_in();
              if (show)
                show({own.traces * team_.size(),
                      std::min(own.fraction.value_or(0) * team_.size(), 1.0)});
            },
            [this](const std::string& warning) { warnings_.push_back(warning); }};
  }

  void open_output() {
    phase([&] {
      if (!team_.leads()) return;
      refuse_streams(request_->files_read());
      refuse_streams({{"output", request_->output}});
      request_->check();
      reports_->check();
      unfinished_path_ =
          output_.emplace(request_->output, request_->write_options().overwrite).unfinished_path();
    });
    team_.broadcast(unfinished_path_);
    // When one rank is killed the launcher signals the others, and any of them can then clear up.
    if (!team_.leads()) formats::remove_on_signal(unfinished_path_);
    if (team_.leads() && request_->device.threads == 0 && 2 * node_.cores <= node_.offered_cores) {
      console_.tell(fmt::format(
          "The launcher has bound the ranks to {} of this node's {} hardware threads; for all, "
          "start more ranks, or pass it --bind-to none (mpirun) or --cpus-per-task (srun)",
          node_.cores, node_.offered_cores));
    }
  }

  void find_uneven_files() {
    std::set<Index> uneven;
    Index own_traces = 0;
    phase([&] {
      std::tie(uneven, own_traces) =
          job::find_uneven_files(*request_, share_, [this] { team_.check_in(); });
    });
    team_.combine(uneven, [](std::set<Index>& all, std::set<Index>& later) { all.merge(later); });
    team_.broadcast(uneven);
    share_.uneven_files = uneven;

    Index traces = own_traces;
    team_.broadcast(traces);
    phase([&] {
      if (own_traces == traces) return;
      fail(ErrorCode::bad_data,
           "the input has {} traces on the first rank, but {} on another; every node must see the "
           "same, finished files",
           traces, own_traces);
    });
  }

  // A CPU and a GPU round differently, so the leader chooses for all, as one process would.
  Outcome measure() {
    job::Request request = *request_;
    if (!team_.leads() || request.device.kind != Kind::automatic) request.device.kind = Kind::cpu;
    const detail::Confinement as_if_alone(detail::allowed_cpus(), node_.cpus);
    Outcome measured;
    phase([&] { measured = job::measure_part(request, share_, callbacks(false)); });
    team_.broadcast(measured.on_gpu);
    return measured;
  }

  void choose_device(bool gpu_is_faster) {
    job::DeviceRequest& device = request_->device;
    if (device.threads == 0) device.threads = node_.threads;
    if (device.kind == Kind::automatic) device.kind = gpu_is_faster ? Kind::cuda : Kind::cpu;
    if (device.kind == Kind::cuda && !device.names_ordinal) {
      device.ordinal = node_.local_rank % std::max(Device::cuda_count(), 1);
    }
  }

  Outcome write(const Outcome& measured) {
    const Index offset = team_.sum_before(measured.bytes);
    const Index bytes = team_.sum(measured.bytes);
    const Index traces = team_.sum(measured.summary.traces);
    const Index traces_before = team_.sum_before(measured.summary.traces);
    phase([&] {
      if (!team_.leads()) return;
      job::check_some_traces(*request_, traces, measured.had_traces);
      check_room(*output_, bytes);
    });
    Outcome outcome;
    phase([&] {
      FileStretch stretch(unfinished_path_, request_->output, {offset, offset + measured.bytes});
      outcome =
          job::run_part(*request_, {share_, &stretch, traces, reports_->observer(), traces_before},
                        callbacks(true));
    });
    return outcome;
  }

  void gather(Outcome& outcome) {
    JobSummary& summary = outcome.summary;
    outcome.ranks = team_.size();
    summary.traces = team_.sum(summary.traces);
    summary.threads = static_cast<int>(team_.sum(summary.threads));
    team_.combine(outcome.findings, std::mem_fn(&survey::Findings::merge));
    team_.combine(outcome.times, std::mem_fn(&steps::StageTimes::merge));
    if (qc::Page* page = reports_->page()) {
      formats::Bytes seen = page->pack();
      team_.combine(seen, [page](formats::Bytes& all, const formats::Bytes& later) {
        page->merge(later);
        all = page->pack();
      });
    }

    Texts devices{summary.device};
    team_.combine(devices, add_new);
    summary.device = fmt::format("{} rank{} with ", team_.size(), team_.size() == 1 ? "" : "s");
    for (const std::string& device : devices) {
      summary.device += (device == devices.front() ? "" : " or ") + device;
    }
  }

  Team& team_;
  Console console_;
  Node node_ = find_node();
  job::Share share_{team_.rank(), team_.size()};
  std::optional<job::Request> request_;
  std::optional<job::Reports> reports_;
  std::string unfinished_path_;
  Texts warnings_;  // of this phase

  // Only the leader has these.
  std::optional<formats::OutputFile> output_;
  Texts warned_;
};

}  // namespace

void run_shared(Team& team, const CommandLine& line) { SharedJob(team, line).run(); }

}  // namespace lagwise::app::mpi
