#include "core/memory/queued_scratch.hpp"

#include <bit>
#include <map>
#include <mutex>

#include "core/system/host_memory.hpp"
#include "lagwise/array.hpp"

namespace lagwise::detail {
namespace {

constexpr Index kMostKeptBytes = Index{512} << 20;
constexpr std::size_t kAlignment = 64;

}  // namespace

struct QueuedScratch::Kept {
  std::mutex mutex;
  Array<std::byte, 1> block;
};

QueuedScratch::QueuedScratch(const Device& device) {
  if (device.memory().is_host()) return;
  static std::mutex mutex;
  static std::map<int, std::weak_ptr<Kept>> by_ordinal;
  const std::scoped_lock lock(mutex);
  std::weak_ptr<Kept>& shared = by_ordinal[device.memory().ordinal()];
  kept_ = shared.lock();
  if (!kept_) shared = kept_ = std::make_shared<Kept>();
}

void QueuedScratch::lend(const Device& device, Index bytes,
                         FunctionRef<void(std::byte*)> work) const {
  if (!kept_) {
    std::size_t room = bytes + kAlignment;
    const auto block = std::make_unique_for_overwrite<std::byte[]>(room);
    prefer_huge_pages(block.get(), bytes);
    void* start = block.get();
    return work(static_cast<std::byte*>(std::align(kAlignment, bytes, start, room)));
  }
  if (bytes > kMostKeptBytes) return work(Array<std::byte, 1>({bytes}).overwrite(device).data());
  const std::scoped_lock lock(kept_->mutex);
  if (kept_->block.size() < bytes || !kept_->block.is_allocated_in(device.memory())) {
    kept_->block = Array<std::byte, 1>({std::bit_ceil(static_cast<std::size_t>(bytes))});
  }
  work(kept_->block.overwrite(device).data());
}

}  // namespace lagwise::detail
