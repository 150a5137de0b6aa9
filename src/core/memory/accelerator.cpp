#include "core/memory/accelerator.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/memory/stager.hpp"
#include "core/system/host_memory.hpp"
#include "core/views/layout.hpp"

namespace lagwise::detail {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<int, std::weak_ptr<Accelerator>> by_ordinal;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

}  // namespace

Accelerator::Accelerator(Memory memory)
    : memory_(memory), stagers_(std::make_unique<StagerPool>()) {}

Accelerator::~Accelerator() = default;

void Accelerator::count_moved(Crossing crossing, Index bytes) {
  (crossing == Crossing::to_device ? to_device_ : to_host_) += bytes;
}

void register_accelerator(const std::shared_ptr<Accelerator>& accelerator) {
  const std::scoped_lock lock(registry().mutex);
  registry().by_ordinal[accelerator->memory().ordinal()] = accelerator;
}

std::shared_ptr<Accelerator> accelerator_of(Memory memory) {
  if (memory.is_host()) return nullptr;
  {
    const std::scoped_lock lock(registry().mutex);
    if (auto known = registry().by_ordinal[memory.ordinal()].lock()) return known;
  }
  return Device::cuda(memory.ordinal(), nullptr, 1).backend().accelerator()->shared_from_this();
}

Block allocate_on_host(Index bytes) {
  constexpr std::size_t kCacheLine = 64;
  std::size_t space = bytes + kCacheLine;
  void* const start = std::calloc(space, 1);
  if (start == nullptr) fail_to_allocate(Memory::host(), bytes, free_host_bytes());
  void* aligned = start;
  std::align(kCacheLine, bytes, aligned, space);
  return {static_cast<std::byte*>(aligned), [start](std::byte*) { std::free(start); }};
}

void fail_to_allocate(Memory memory, Index bytes, Index free_bytes) {
  fail(ErrorCode::out_of_memory,
       "out of memory on {}: asked for {} bytes, and {} are free; free some, or work on smaller "
       "batches",
       describe(memory), bytes, free_bytes);
}

}  // namespace lagwise::detail
