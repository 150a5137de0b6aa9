#include "core/system/host_memory.hpp"

#include <unistd.h>

namespace lagwise::detail {

Index free_host_bytes() { return Index{sysconf(_SC_AVPHYS_PAGES)} * sysconf(_SC_PAGESIZE); }

}  // namespace lagwise::detail
