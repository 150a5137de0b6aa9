#include "console.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdio>
#include <utility>

#include "formats/system/descriptor.hpp"
#include "qc/page.hpp"
#include "report.hpp"
#include "system/terminal.hpp"

namespace lagwise::app {
namespace {

constexpr std::chrono::milliseconds kRedrawPeriod{100};
// A log gets a line each time that the run has doubled, within these bounds.
constexpr std::chrono::seconds kShortestLogPeriod{5};
constexpr std::chrono::minutes kLongestLogPeriod{5};
constexpr int kBarWidth = 20;
constexpr const char* kEraseLine = "\r\x1b[K";

void to_standard_error(const std::string& text) { std::fputs(text.c_str(), stderr); }

std::string clock_time(double seconds) {
  const Index whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string rate(Index traces, double seconds) {
  const double per_second = traces / std::max(seconds, 1e-6);
  if (per_second < 10) return fmt::format("{:.2g} traces/s", per_second);
  return grouped(std::llround(per_second)) + " traces/s";
}

std::string describe_checks(const JobSummary& summary) {
  if (summary.checked_outputs() == 0)
    return "Spot check: no sampled trace had a result to recompute";
  return fmt::format("Spot check: {} outputs in float64; the worst error is {:.2g}% of its bound",
                     grouped(summary.checked_outputs()), 100 * summary.worst_error());
}

std::string name_steps(const std::vector<StepSummary>& steps) {
  std::string text = steps.empty() ? "converted" : steps[0].done;
  for (std::size_t i = 1; i < steps.size(); ++i) {
    text.append(i + 1 < steps.size() ? ", " : " and ").append(steps[i].done);
  }
  text[0] = static_cast<char>(std::toupper(text[0]));
  return text;
}

}  // namespace

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    formats::fail_with_errno("write", "standard output");
  }
}

Console::Console(bool quiet, bool reports_times)
    : quiet_(quiet),
      reports_times_(reports_times),
      width_(error_terminal_width()),
      next_shown_(width_ ? start_ : start_ + kShortestLogPeriod) {}

Console::~Console() { clear_bar(); }

formats::Warn Console::warner() {
  return [this](const std::string& message) { warn(message); };
}

std::function<void(const JobProgress&)> Console::progress() {
  if (quiet_) return {};
  return [this](const JobProgress& progress) { show(progress); };
}

void Console::clear_bar() {
  if (std::exchange(has_bar_, false)) std::fputs(kEraseLine, stderr);
}

void Console::tell(const std::string& line) {
  clear_bar();
  if (!quiet_) to_standard_error(line + "\n");
}

void Console::warn(const std::string& message) {
  clear_bar();
  to_standard_error(
      fmt::format("lagwise: warning: {}\n", job::spell(message, options::Spelling::flags).text));
}

void Console::show(const JobProgress& progress) {
  const Clock::time_point now = Clock::now();
  if (now < next_shown_) return;
  next_shown_ =
      now + (width_ ? kRedrawPeriod : std::min<Clock::duration>(now - start_, kLongestLogPeriod));
  const double seconds = std::chrono::duration<double>(now - start_).count();
  std::string line =
      fmt::format("{} traces  {}", grouped(progress.traces), rate(progress.traces, seconds));
  const double done = progress.fraction.value_or(0);
  if (done > 0) {
    line = fmt::format("{:3.0f}%  {}  {} left", 100 * done, line,
                       clock_time(seconds * (1 - done) / done));
  }
  if (!width_) return to_standard_error(fmt::format("After {}: {}\n", clock_time(seconds), line));
  if (done > 0) {
    line = fmt::format("[{:{}}] {}", std::string(static_cast<int>(done * kBarWidth), '#'),
                       kBarWidth, line);
  }
  has_bar_ = true;
  to_standard_error(kEraseLine + line.substr(0, *width_ - 1));
}

void Console::summarise(const job::Request& request, const job::Outcome& outcome) {
  const JobSummary& summary = outcome.summary;
  for (const JobCount& count : summary.counts) {
    if (count.is_warning) warn(count.message);
  }
  for (const JobCount& count : summary.counts) {
    if (!count.is_warning) tell(count.message);
  }
  for (const StepSummary& step : summary.steps) {
    if (!step.note.empty()) tell(step.note);
  }
  if (!summary.steps.empty()) tell(describe_checks(summary));
  const std::string change =
      summary.samples != summary.input_samples ? " to " + grouped(summary.samples) : "";
  tell(fmt::format("{} {} trace{} ({}{} samples) into {} in {:.2f} s: {} on {}",
                   name_steps(summary.steps), grouped(summary.traces),
                   summary.traces == 1 ? "" : "s", grouped(summary.input_samples), change,
                   summary.output, summary.seconds, rate(summary.traces, summary.seconds),
                   summary.device));
  if (reports_times_) to_standard_error(time_report(outcome));
  if (request.settings.has(qc::kPage))
    tell("Wrote the QC page " + request.settings.text(qc::kPage));
}

}  // namespace lagwise::app
