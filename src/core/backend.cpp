#include "core/backend.hpp"

#include "core/memory/stager.hpp"

namespace lagwise::detail {

Block Backend::scratch(const Device& device, Index bytes) const {
  if (!accelerator_) return allocate_on_host(bytes);
  const Block block = allocate_on(*accelerator_, bytes);
  return {block.get(), [block, gpu = accelerator_, stream = device.stream()](std::byte*) {
            gpu->synchronize(stream);
          }};
}

}  // namespace lagwise::detail
