#include "report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace lagwise::app {
namespace {

namespace stage = steps::stage;

struct Row {
  std::string_view name;
  /// What to do if it is the bottleneck.
  const char* advice;
  double seconds = 0;
};

constexpr const char* kMoreCores = "More cores would speed it up";

double seconds_in(std::string_view name, const JobSummary& summary) {
  const auto found = std::ranges::find(summary.stages, name, &steps::StageTimes::Entry::first);
  return found == summary.stages.end() ? 0 : found->second;
}

// Whatever stages the steps have stand between those of every job.
std::vector<Row> rows_of(const job::Outcome& outcome) {
  constexpr Index kRowsAfterSteps = 4;
  std::vector<Row> rows{
      {stage::kReading, "Faster storage would speed it up, or more cores if the input is cached",
       seconds_in(stage::kFinding, outcome.summary)},
      {stage::kDecoding, kMoreCores},
      {stage::kPlanning,
       "That is start-up and the preparing of pilots, which small jobs and small shots feel"},
      {stage::kChecking, "The job is too small to time"},
      {stage::kObserving, "Leave out --qc to speed it up"},
      {stage::kEncoding, kMoreCores},
      {stage::kWriting, "Faster storage would speed it up"}};
  const char* compute =
      outcome.on_gpu ? "That includes the link to the GPU; try --device cpu" : kMoreCores;
  for (const auto& [name, seconds] : outcome.summary.stages) {
    if (name == stage::kFinding) continue;
    auto row = std::ranges::find(rows, name, &Row::name);
    if (row == rows.end()) row = rows.insert(rows.end() - kRowsAfterSteps, {name, compute});
    row->seconds += seconds;
  }
  return rows;
}

// In each rank one thread at a time finds chunks, and one writes them. Either limits the job once
// it is busier than the threads are with everything else.
std::string name_bottleneck(const job::Outcome& outcome, const std::vector<Row>& rows,
                            double busy) {
  const JobSummary& summary = outcome.summary;
  const double input = seconds_in(stage::kFinding, summary);
  const double output = seconds_in(stage::kWriting, summary);
  const double serial = std::max(input, output);
  const int threads_of_rank = summary.threads / outcome.ranks;
  const Row& largest = *std::ranges::max_element(rows, {}, &Row::seconds);
  const bool is_serial =
      serial > std::min((busy - input - output) / threads_of_rank, largest.seconds) ||
      serial == largest.seconds;
  if (!is_serial) {
    return fmt::format("{}, which took {:.0f}% of the threads' time. {}", largest.name,
                       100 * largest.seconds / (summary.threads * summary.seconds), largest.advice);
  }
  const double percent = 100 * serial / (outcome.ranks * summary.seconds);
  if (input > output && outcome.reads_pipe) {
    return fmt::format(
        "the input pipe: the job spent {:.0f}% of its time getting data from it. Speed up the "
        "program that feeds it, or read a file",
        percent);
  }
  if (input > output) {
    return fmt::format(
        "reading headers, which one thread does and which took {:.0f}% of the job's time. SEG-Y "
        "with the fixed-length flag, or --samples N, spares most of it",
        percent);
  }
  if (outcome.writes_pipe) {
    return fmt::format(
        "the output pipe: the job spent {:.0f}% of its time handing data to it. Speed up the "
        "program that reads it, or write a file",
        percent);
  }
  return fmt::format(
      "writing, which one thread does and which took {:.0f}% of the job's time. Faster storage "
      "would speed it up, and more cores would not",
      percent);
}

}  // namespace

std::string time_report(const job::Outcome& outcome) {
  const JobSummary& summary = outcome.summary;
  const double total = summary.threads * summary.seconds;
  std::string text = fmt::format("Time of {} thread{} over {:.3f} s:\n", summary.threads,
                                 summary.threads == 1 ? "" : "s", summary.seconds);
  const auto add = [&](std::string_view name, double seconds) {
    text += fmt::format("  {:<13}{:10.4f} s {:6.1f}%\n", name, seconds, 100 * seconds / total);
  };
  const std::vector<Row> rows = rows_of(outcome);
  double busy = 0;
  for (const Row& row : rows) {
    if (row.seconds > 0) add(row.name, row.seconds);
    busy += row.seconds;
  }
  add("waiting", std::max(total - busy, 0.0));
  return text + fmt::format("The bottleneck is {}.\n", name_bottleneck(outcome, rows, busy));
}

}  // namespace lagwise::app
