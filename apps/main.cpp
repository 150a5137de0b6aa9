#include <array>
#include <exception>

#include "commands.hpp"

namespace lagwise::app {
namespace {

int run(int count, char** arguments) {
  constexpr std::array kTools{&kSweepTool, &kInfoTool, &kDemoTool, &kBenchTool};
  const CommandLine line = parse_command_line(count, arguments, "lagwise", kTools);
  if (line.exit_status) return *line.exit_status;
  Console console(line.quiet, line.report);
  for (const Tool* tool : kTools) {
    if (line.command != tool->name) continue;
    tool->run(line, options::Settings(tool->options(), line.options), console);
    return 0;
  }
  run_job(job_request(line), console);
  return 0;
}

}  // namespace
}  // namespace lagwise::app

int main(int count, char** arguments) {
  using namespace lagwise;
  app::prepare_to_fail();
  try {
    return app::run(count, arguments);
  } catch (const std::exception& error) {
    return app::complain(app::failure_of(error));
  }
}
