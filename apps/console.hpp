#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "job/run.hpp"

namespace lagwise::app {

using survey::grouped;

/// Writes to standard output, and throws if that fails.
void print(const std::string& text);

/// What a run tells on standard error. One thread at a time may use it.
class Console {
 public:
  /// When quiet, it shows only warnings, and the times if it reports them.
  explicit Console(bool quiet, bool reports_times = false);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  formats::Warn warner();
  /// Shows the rate and the time left: as a bar on a terminal, and in a log as a line now and then.
  std::function<void(const JobProgress&)> progress();
  void clear_bar();
  void tell(const std::string& line);
  void summarise(const job::Request& request, const job::Outcome& outcome);

 private:
  using Clock = std::chrono::steady_clock;

  void warn(const std::string& message);
  void show(const JobProgress& progress);

  bool quiet_;
  bool reports_times_;
  std::optional<int> width_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_shown_;
  bool has_bar_ = false;
};

}  // namespace lagwise::app
