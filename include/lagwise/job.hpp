// The file job: seismic files in, one file out. docs/options.md lists the options.
#pragma once

#include <chrono>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "lagwise/error.hpp"
#include "lagwise/shape.hpp"

namespace lagwise {

/// The value of an option: text as the command takes it, a number, or true or false.
struct OptionValue {
  OptionValue(std::string value) : text(std::move(value)) {}
  OptionValue(const char* value) : text(value) {}
  OptionValue(bool value) : text(value ? "true" : "false") {}
  OptionValue(double value);
  template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
  OptionValue(Integer value) : text(std::to_string(value)) {}

  std::string text;
};

/// The command's flags with underscores: `{{"sweep", "pilot.su"}, {"listen", 4}, {"drop_aux",
/// true}}`.
using JobOptions = std::map<std::string, OptionValue>;

/// What a job throws, unless memory for bookkeeping runs out or a callback throws.
class JobError : public Error {
 public:
  JobError(ErrorCode code, const std::string& message, std::vector<std::string> options)
      : Error(code, message), options_(std::move(options)) {}

  /// The options that the message names. Mostly, one of them would mend it.
  const std::vector<std::string>& options() const noexcept { return options_; }

 private:
  std::vector<std::string> options_;
};

struct JobProgress {
  /// Read so far.
  Index traces = 0;
  /// Nothing if the total is unknown, as in a pipe.
  std::optional<double> fraction;
};

/// Any of the job's threads may call these, one at a time. To cancel the job, throw from one: the
/// job then leaves no output, and passes the exception on.
struct JobCallbacks {
  /// After each chunk of traces, which can be thousands of times a second.
  std::function<void(const JobProgress&)> progress;
  std::function<void(const std::string&)> warn;
};

/// Pairs of a label and a value, for people to read.
using Facts = std::vector<std::pair<std::string, std::string>>;

struct StepSummary {
  /// "correlation"
  std::string name;
  /// "correlated"
  std::string done;
  Facts settings;
  /// What the user should know even without the settings, such as which pilot was used.
  std::string note;
  /// The outputs that the spot check recomputed in float64, and their largest error as a fraction
  /// of its bound.
  Index checked_outputs = 0;
  double worst_error = 0;
};

/// Traces or shots of one kind, such as "dead".
struct JobCount {
  std::string name;
  Index count = 0;
  /// A sentence that names the first few.
  std::string message;
  bool is_warning = false;
};

struct JobSummary {
  /// Written.
  Index traces = 0;
  /// Of the first trace, after and before.
  Index samples = 0;
  Index input_samples = 0;
  std::optional<double> interval_us;
  /// As messages call it.
  std::string output;

  std::vector<StepSummary> steps;
  /// Those that are not 0.
  std::vector<JobCount> counts;
  /// The first hundred, apart from those among the counts.
  std::vector<std::string> warnings;

  double seconds = 0;
  std::string device;
  /// Those that took traces, in all ranks.
  int threads = 1;
  /// The seconds of all threads in each stage, such as "reading".
  std::vector<std::pair<std::string, double>> stages;

  Index count(std::string_view name) const;
  /// Over all the steps.
  Index checked_outputs() const;
  double worst_error() const;
};

/// `command` is "correlate", "decon" or "convert". The inputs are read in order, as one. The output
/// has its name only once it is complete and on disk.
JobSummary run_job(std::string_view command, const std::vector<std::string>& inputs,
                   const std::string& output, const JobOptions& options = {},
                   const JobCallbacks& callbacks = {});

inline JobSummary correlate_files(const std::vector<std::string>& inputs, const std::string& output,
                                  const JobOptions& options = {},
                                  const JobCallbacks& callbacks = {}) {
  return run_job("correlate", inputs, output, options, callbacks);
}

inline JobSummary decon_files(const std::vector<std::string>& inputs, const std::string& output,
                              const JobOptions& options, const JobCallbacks& callbacks = {}) {
  return run_job("decon", inputs, output, options, callbacks);
}

inline JobSummary convert_files(const std::vector<std::string>& inputs, const std::string& output,
                                const JobOptions& options = {},
                                const JobCallbacks& callbacks = {}) {
  return run_job("convert", inputs, output, options, callbacks);
}

/// Continuous records that the caller reads, such as a fibre's. Channel k of each is one receiver.
struct Recording {
  /// Samples by channels, or with `time_axis` 1, channels by samples.
  Shape<2> shape;
  int time_axis = 0;
  /// Of the first sample, in UTC.
  std::chrono::sys_time<std::chrono::nanoseconds> start;
  std::chrono::duration<double> interval{};
  /// Fills `values`, row after row, with the block of that shape from this row and column. Any of
  /// the job's threads may call it, one at a time. What it throws, the job passes on.
  std::function<void(Index row, Index column, Shape<2> block, std::span<double> values)> read;
  /// The job computes in double rather than float.
  bool float64 = false;
};

/// As `run_job`. The option "shots" cuts records out of them.
JobSummary run_job_on_recordings(std::string_view command, const std::vector<Recording>& inputs,
                                 const std::string& output, const JobOptions& options = {},
                                 const JobCallbacks& callbacks = {});

struct OptionInfo {
  /// With underscores.
  std::string name;
  /// "toggle", "integer", "real", "word", "text" or "path".
  std::string type;
  /// Such as "SECONDS" or "T0:T1". Numbers that are joined by colons are given as text.
  std::string value;
  /// Those that it takes, joined by "|".
  std::string words;
  std::string unit;
  std::string default_value;
  std::string help;
  std::string group;
  bool is_required = false;
};

/// Every option of a command, in the order of its help.
std::vector<OptionInfo> job_options(std::string_view command);

}  // namespace lagwise
