#include <cstdio>

#include "mpi/shared_job.hpp"

namespace lagwise::app::mpi {
namespace {

int run(Team& team, int count, char** arguments) {
  // The leader reads the flags first, so that help or a complaint is printed once.
  const auto parse = [&] { return parse_command_line(count, arguments, "lagwise-mpi", {}); };
  CommandLine line;
  if (team.leads()) {
    line = parse();
    std::fflush(stdout);
  }
  team.broadcast(line.exit_status);
  if (line.exit_status) return *line.exit_status;
  run_shared(team, team.leads() ? line : parse());
  return 0;
}

}  // namespace
}  // namespace lagwise::app::mpi

int main(int count, char** arguments) {
  using namespace lagwise;
  app::mpi::Team team(count, arguments);
  app::prepare_to_fail();
  try {
    return app::mpi::run(team, count, arguments);
  } catch (const app::mpi::SharedFailure& shared) {
    return team.leads() ? app::complain(shared.failure) : shared.failure.exit_status;
  } catch (const std::exception& error) {
    app::mpi::Team::abort(app::complain(app::failure_of(error)));
  }
}
