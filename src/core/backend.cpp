#include "core/backend.hpp"

#include <new>

#include "core/system/host_memory.hpp"

namespace lagwise::detail {

Block Backend::scratch(const Device& /*device*/, Index bytes) const {
  constexpr std::align_val_t kCacheLine{64};
  auto* const data = static_cast<std::byte*>(::operator new(bytes, kCacheLine));
  prefer_huge_pages(data, bytes);
  return {data, [](std::byte* own) { ::operator delete(own, kCacheLine); }};
}

}  // namespace lagwise::detail
