// What the command line can ask for, and the function that does each.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "console.hpp"
#include "failure.hpp"
#include "job/request.hpp"

namespace lagwise::app {

/// A command line whose flags are known, but whose values are not yet checked.
struct CommandLine {
  std::string command;
  std::vector<std::string> paths;
  std::string output;
  options::Texts options;
  bool quiet = false;
  bool report = false;
  /// As it would be typed in a shell.
  std::string text;
  /// Set if it has been answered already, with help or a complaint.
  std::optional<int> exit_status;
};

/// A command that is no file job.
struct Tool {
  const char* name;
  const char* help;
  /// What its words without flags are, if it takes any.
  const char* paths = nullptr;
  const char* paths_help = "";
  int fewest_paths = 0;
  int most_paths = 1;
  bool has_output = false;
  std::vector<options::OptionGroup> (*options)();
  void (*run)(const CommandLine& line, const options::Settings& settings, Console& console);
};

extern const Tool kSweepTool;
extern const Tool kInfoTool;
extern const Tool kDemoTool;
extern const Tool kBenchTool;

inline constexpr options::Option kJson{.name = "json", .help = "Print JSON"};

/// Knows the file job's commands, and the `tools`.
CommandLine parse_command_line(int count, const char* const* arguments, const char* program,
                               std::span<const Tool* const> tools);

/// "lagwise" and the words, quoted where a shell needs it.
std::string as_typed(std::span<const std::string> words);

job::Request job_request(const CommandLine& line);
/// Runs it, and tells how it went.
void run_job(const job::Request& request, Console& console);

/// Throws a usage error if that output would be binary on a terminal.
void keep_binary_off_the_terminal(const std::string& output);

}  // namespace lagwise::app
