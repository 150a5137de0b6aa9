#include "mpi/system/launch.hpp"

#include <sched.h>
#include <unistd.h>

namespace lagwise::app::mpi {

int launcher_cores() {
  cpu_set_t mask;
  return ::sched_getaffinity(::getppid(), sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 0;
}

}  // namespace lagwise::app::mpi
