#include "core/backend.hpp"

#include <algorithm>
#include <new>

#include "core/memory/stager.hpp"
#include "core/system/host_memory.hpp"

namespace lagwise::detail {

Block Backend::scratch(const Device& device, Index bytes) const {
  if (accelerator_) {
    const Block block = allocate_on(*accelerator_, std::max<Index>(bytes, 1));
    return {block.get(), [block, gpu = accelerator_, stream = device.stream()](std::byte*) {
              gpu->synchronize(stream);
            }};
  }
  constexpr std::align_val_t kCacheLine{64};
  auto* const data = static_cast<std::byte*>(::operator new(bytes, kCacheLine));
  prefer_huge_pages(data, bytes);
  return {data, [](std::byte* own) { ::operator delete(own, kCacheLine); }};
}

}  // namespace lagwise::detail
