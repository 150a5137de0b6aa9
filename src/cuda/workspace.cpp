#include "cuda/workspace.hpp"

#include <cstdint>

#include "cuda/memory.hpp"

namespace lagwise::cuda {
namespace {

// CUDA's default pool hands its memory back at every wait, and mapping it again takes longer than
// most calls. So we have our own, which keeps this much between calls.
constexpr std::uint64_t kKeptBytes = 512 << 20;

cudaMemPool_t make_pool(int ordinal) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = ordinal;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "making a pool of scratch memory");
  std::uint64_t kept = kKeptBytes;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept),
        "making a pool of scratch memory");
  return pool;
}

}  // namespace

void ReturnToPool::operator()(void* data) const {
  if (cudaFreeAsync(data, stream) != cudaSuccess) cudaGetLastError();
}

Workspace::Workspace(Card card)
    : card_(std::move(card)), accelerator_(detail::accelerator_of(Memory::cuda(card_.ordinal))) {}

Workspace::~Workspace() {
  if (pool_ != nullptr) release_on(card_.ordinal, [this] { return cudaMemPoolDestroy(pool_); });
}

detail::Block Workspace::upload_bytes(const void* data, Index bytes) const {
  detail::Block block = allocate_table(card_.ordinal, bytes);
  check(cudaMemcpyAsync(block.get(), data, bytes, cudaMemcpyHostToDevice, cudaStreamPerThread),
        "copying a plan's tables");
  check(cudaStreamSynchronize(cudaStreamPerThread), "copying a plan's tables");
  return block;
}

void* Workspace::scratch_bytes(Index bytes, cudaStream_t stream) const {
  std::call_once(pool_made_, [this] { pool_ = make_pool(card_.ordinal); });
  void* data = nullptr;
  cudaError_t status = cudaMallocFromPoolAsync(&data, bytes, pool_, stream);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    make_room(*accelerator_, bytes);
    status = cudaMallocFromPoolAsync(&data, bytes, pool_, stream);
  }
  check(status, "allocating scratch memory");
  return data;
}

}  // namespace lagwise::cuda
