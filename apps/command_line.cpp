// The only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>

#include <fmt/format.h>

#include "commands.hpp"

namespace lagwise::app {
namespace {

using options::Option;

// A longer list of words would push the help off its line.
constexpr std::size_t kLongestValue = 40;

void add_option(CLI::App& command, const options::OptionGroup& group, const Option& option,
                CommandLine& line) {
  const std::string name = group.prefix + std::string(option.name);
  std::string help(option.help);
  if (option.type == options::Type::toggle) {
    command.add_flag_callback(
               "--" + name, [&line, name] { line.options[name] = "true"; }, help)
        ->group(group.title);
    return;
  }
  std::string value(option.value.empty() ? option.words : option.value);
  if (value.size() > kLongestValue) help += ": " + std::exchange(value, "WORD");
  if (!option.default_value.empty()) help += fmt::format(" (default {})", option.default_value);
  const auto set = [&line, name](const CLI::results_t& values) {
    line.options[name] = values.front();
    return true;
  };
  command.add_option("--" + name, set, help)
      ->type_name(value)
      ->required(option.is_required)
      ->group(group.title);
}

CLI::App& add_command(CLI::App& app, const Tool& tool,
                      const std::vector<options::OptionGroup>& groups, CommandLine& line) {
  CLI::App& command = *app.add_subcommand(tool.name, tool.help);
  command.callback([&line, &command] { line.command = command.get_name(); });
  if (tool.paths != nullptr) {
    const auto set = [&line](const CLI::results_t& paths) {
      line.paths = paths;
      return true;
    };
    command.add_option(tool.paths, set, tool.paths_help)
        ->type_name("")
        ->expected(1, tool.most_paths)
        ->allow_extra_args(tool.most_paths != 1)
        ->required(tool.fewest_paths > 0);
  }
  if (tool.has_output) {
    command.add_option("-o,--output", line.output, "The file to write, or - for standard output")
        ->type_name("OUT")
        ->required();
  }
  command.add_flag_callback(
      "-q,--quiet", [&line] { line.quiet = true; }, "No progress or closing lines");
  for (const options::OptionGroup& group : groups) {
    for (const Option* option : group.options) add_option(command, group, *option, line);
  }
  return command;
}

}  // namespace

CommandLine parse_command_line(int count, const char* const* arguments, const char* program,
                               std::span<const Tool* const> tools) {
  CLI::App app("Correlates and deconvolves seismic traces, on CPUs and NVIDIA GPUs.", program);
  app.set_version_flag("--version", "lagwise " LAGWISE_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return fmt::format("lagwise: error: {}\nRun it with --help to see the usage.\n", error.what());
  });

  CommandLine line{.text = as_typed(std::vector<std::string>(arguments + 1, arguments + count))};
  // Declaring options takes CLI11 milliseconds, so only the command that is named gets its own.
  const auto is_named = [&](std::string_view name) { return count > 1 && name == arguments[1]; };
  using Groups = std::vector<options::OptionGroup>;
  for (const job::Command& command : job::kCommands) {
    const std::string name(command.name), help(command.help);
    const Tool job{.name = name.c_str(),
                   .help = help.c_str(),
                   .paths = "IN",
                   .paths_help = "Seismic files in order, or - for standard input",
                   .fewest_paths = 1,
                   .most_paths = -1,
                   .has_output = true};
    add_command(app, job, is_named(job.name) ? job::option_groups(job.name) : Groups(), line)
        .add_flag_callback(
            "--report", [&line] { line.report = true; },
            "Say where the time went, and name the bottleneck");
  }
  for (const Tool* tool : tools) {
    add_command(app, *tool, is_named(tool->name) ? tool->options() : Groups(), line);
  }
  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    return {.exit_status = app.exit(error) == 0 ? 0 : kExitBadUsage};
  }
  if (!line.command.empty()) return line;
  std::cerr << app.help();
  return {.exit_status = kExitBadUsage};
}

}  // namespace lagwise::app
