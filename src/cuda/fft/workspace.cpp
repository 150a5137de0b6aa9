#include "cuda/fft/workspace.hpp"

#include <cstdint>
#include <map>
#include <mutex>

#include "core/accelerator.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {
namespace {

// A pool of our own leaves the settings of the caller's default one alone.
cudaMemPool_t pool_of(int ordinal) {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const std::scoped_lock lock(mutex);
  cudaMemPool_t& pool = pools[ordinal];
  if (pool != nullptr) return pool;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, ordinal};
  check(cudaMemPoolCreate(&pool, &properties), "making a memory pool");
  std::uint64_t kept = Workspace::kKeptBytes;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept),
        "making a memory pool");
  return pool;
}

}  // namespace

Workspace::Workspace(int ordinal, Index bytes, Stream stream) : stream_(stream) {
  if (bytes == 0) return;
  const cudaError_t status = cudaMallocFromPoolAsync(&data_, bytes, pool_of(ordinal), stream);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    std::size_t free_bytes = 0;
    std::size_t total_bytes = 0;
    check(cudaMemGetInfo(&free_bytes, &total_bytes), "asking how much memory is free");
    detail::fail_to_allocate(Memory::cuda(ordinal), bytes, static_cast<Index>(free_bytes));
  }
  check(status, "allocating a workspace");
}

Workspace::~Workspace() {
  if (data_ != nullptr && cudaFreeAsync(data_, stream_) != cudaSuccess) cudaGetLastError();
}

}  // namespace lagwise::cuda
