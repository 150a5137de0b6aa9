#include "cuda/fft/workspace.hpp"

#include <cstdint>
#include <map>
#include <mutex>

#include "core/accelerator.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {
namespace {

struct MemorySizes {
  MemorySizes() { check(cudaMemGetInfo(&free, &total), "asking how much memory is free"); }

  std::size_t free = 0;
  std::size_t total = 0;
};

// A pool of our own leaves the settings of the caller's default one alone.
struct Pool {
  explicit Pool(int ordinal) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, ordinal};
    check(cudaMemPoolCreate(&handle, &properties), "making a memory pool");
    check(cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
          "making a memory pool");
  }

  cudaMemPool_t handle = nullptr;
  std::uint64_t kept_bytes = MemorySizes().total / 32;
};

const Pool& pool_of(int ordinal) {
  static std::mutex mutex;
  static std::map<int, Pool> pools;
  const std::scoped_lock lock(mutex);
  return pools.try_emplace(ordinal, ordinal).first->second;
}

}  // namespace

Index Workspace::kept_bytes(int ordinal) { return static_cast<Index>(pool_of(ordinal).kept_bytes); }

Workspace::Workspace(int ordinal, Index bytes, Stream stream) : stream_(stream) {
  if (bytes == 0) return;
  const cudaError_t status =
      cudaMallocFromPoolAsync(&data_, bytes, pool_of(ordinal).handle, stream);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    detail::fail_to_allocate(Memory::cuda(ordinal), bytes, static_cast<Index>(MemorySizes().free));
  }
  check(status, "allocating a workspace");
}

Workspace::~Workspace() {
  if (data_ != nullptr && cudaFreeAsync(data_, stream_) != cudaSuccess) cudaGetLastError();
}

}  // namespace lagwise::cuda
