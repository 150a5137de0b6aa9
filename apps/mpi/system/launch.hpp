// What a rank has from the program that started it.
#pragma once

namespace lagwise::app::mpi {

/// The hardware threads that the launcher itself may use on this node, or 0 if that is unknown.
int launcher_cores();

}  // namespace lagwise::app::mpi
