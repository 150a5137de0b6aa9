#include "core/system/host_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <memory>

namespace lagwise::detail {

Index free_host_bytes() { return Index{sysconf(_SC_AVPHYS_PAGES)} * sysconf(_SC_PAGESIZE); }

void prefer_huge_pages(void* data, Index bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  auto space = static_cast<std::size_t>(bytes);
  if (std::align(kHugePage, kHugePage, data, space) == nullptr) return;
  madvise(data, space / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace lagwise::detail
