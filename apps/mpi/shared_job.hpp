// One job on many ranks.
#pragma once

#include "commands.hpp"
#include "mpi/team.hpp"

namespace lagwise::app::mpi {

/// Thrown on all ranks at once.
struct SharedFailure : std::exception {
  explicit SharedFailure(Failure first) : failure(std::move(first)) {}

  Failure failure;
};

/// Every rank must call it.
void run_shared(Team& team, const CommandLine& line);

}  // namespace lagwise::app::mpi
