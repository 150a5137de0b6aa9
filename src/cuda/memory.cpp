#include "cuda/memory.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "core/fail.hpp"
#include "core/memory/stager.hpp"
#include "core/system/host_memory.hpp"
#include "cuda/pad.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {
namespace {

using namespace detail;

template <class Handle>
auto releaser(int ordinal, cudaError_t (*release)(Handle)) {
  return [=](Handle handle) { release_on(ordinal, [&] { return release(handle); }); };
}

class CudaEvent final : public Event {
 public:
  explicit CudaEvent(int ordinal) : ordinal_(ordinal) {
    const CurrentDevice current(ordinal);
    check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "making an event");
  }
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override { releaser(ordinal_, cudaEventDestroy)(event_); }

  void record(Stream stream) override {
    const CurrentDevice current(ordinal_);
    check(cudaEventRecord(event_, stream), "recording an event");
  }

  void hold(Stream stream) override {
    const CurrentDevice current(ordinal_);
    check(cudaStreamWaitEvent(stream, event_), "ordering two streams");
  }

  void wait() override {
    const CurrentDevice current(ordinal_);
    check(cudaEventSynchronize(event_), "waiting for the GPU");
  }

 private:
  int ordinal_;
  cudaEvent_t event_ = nullptr;
};

cudaPointerAttributes attributes_of(const void* data) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, data), "asking where a pointer lives");
  return attributes;
}

bool is_pinned(const void* data) {
  const cudaPointerAttributes attributes = attributes_of(data);
  if (attributes.type == cudaMemoryTypeDevice) {
    fail(ErrorCode::invalid_argument,
         "a view says that it is in host memory, but its elements are on cuda:{0}; make it with "
         "Memory::cuda({0})",
         attributes.device);
  }
  return attributes.type == cudaMemoryTypeHost;
}

cudaError_t queue_copy(Crossing crossing, const RowCopy& rows, Stream stream) {
  const cudaMemcpyKind kind =
      crossing == Crossing::to_device ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
  if (rows.count == 1) return cudaMemcpyAsync(rows.to, rows.from, rows.bytes, kind, stream);
  return cudaMemcpy2DAsync(rows.to, rows.to_pitch, rows.from, rows.from_pitch, rows.bytes,
                           rows.count, kind, stream);
}

/// The last few small blocks that were released. The driver takes longer over one than many kernels
/// do, and a loop asks for the same sizes again.
class SpareBlocks {
 public:
  Block take(Index bytes) {
    const std::scoped_lock lock(mutex_);
    for (Spare& spare : spares_) {
      if (spare.block && spare.bytes == bytes) return std::move(spare.block);
    }
    return nullptr;
  }

  void keep(Block block, Index bytes) {
    const std::scoped_lock lock(mutex_);
    if (bytes > kLargest || is_short_) return;
    auto place = std::ranges::find(spares_, nullptr, &Spare::block);
    if (place == spares_.end()) place = spares_.begin();
    place->block.swap(block);
    place->bytes = bytes;
    std::rotate(place, place + 1, spares_.end());
  }

  /// While the card is short of memory, nothing is kept.
  void set_short(bool is_short) {
    const std::scoped_lock lock(mutex_);
    is_short_ = is_short;
    if (is_short) spares_ = {};
  }

 private:
  static constexpr Index kLargest = 32 << 20;

  struct Spare {
    Block block;
    Index bytes = 0;
  };

  std::mutex mutex_;
  bool is_short_ = false;
  std::array<Spare, 4> spares_;  // the oldest first
};

class CudaAccelerator final : public Accelerator {
 public:
  explicit CudaAccelerator(int ordinal) : Accelerator(Memory::cuda(ordinal)), ordinal_(ordinal) {}

  Block allocate(Index bytes) override {
    const CurrentDevice current(ordinal_);
    Block block = spares_->take(bytes);
    if (!block) block = allocate_anew(bytes);
    std::byte* const data = block.get();
    return {data, [spares = spares_, block = std::move(block), bytes](std::byte*) mutable {
              if (!is_forked_child()) spares->keep(std::move(block), bytes);
            }};
  }

  void free_spares() { spares_->set_short(true); }

  Block allocate_anew(Index bytes) {
    void* data = nullptr;
    const cudaError_t status = cudaMalloc(&data, bytes);
    spares_->set_short(status == cudaErrorMemoryAllocation);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      std::size_t free_bytes = 0;
      std::size_t total_bytes = 0;
      check(cudaMemGetInfo(&free_bytes, &total_bytes), "asking how much memory is free");
      fail_to_allocate(memory(), bytes, static_cast<Index>(free_bytes));
    }
    check(status, "allocating memory");
    return {static_cast<std::byte*>(data), releaser(ordinal_, cudaFree)};
  }

  Block allocate_pinned(Index bytes) override {
    const CurrentDevice current(ordinal_);
    void* data = nullptr;
    const cudaError_t status = cudaHostAlloc(&data, bytes, cudaHostAllocPortable);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      fail(ErrorCode::out_of_memory,
           "could not pin {} bytes of host memory for cuda:{}, with {} bytes free; free some "
           "pinned memory, or work on smaller batches",
           bytes, ordinal_, free_host_bytes());
    }
    check(status, "pinning host memory");
    return {static_cast<std::byte*>(data), releaser(ordinal_, cudaFreeHost)};
  }

  OwnedStream make_stream() override {
    const CurrentDevice current(ordinal_);
    Stream stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
    return {stream, releaser(ordinal_, cudaStreamDestroy)};
  }

  std::unique_ptr<Event> make_event() override { return std::make_unique<CudaEvent>(ordinal_); }

  void synchronize(Stream stream) override {
    const CurrentDevice current(ordinal_);
    check(cudaStreamSynchronize(stream), "waiting for a stream");
  }

  void synchronize_all_streams() override {
    const CurrentDevice current(ordinal_);
    check(cudaDeviceSynchronize(), "waiting for the GPU");
  }

  void zero(std::byte* data, Index bytes, Stream stream) override {
    const CurrentDevice current(ordinal_);
    check(cudaMemsetAsync(data, 0, bytes, stream), "clearing memory");
  }

  void copy(Crossing crossing, const RowCopy& rows, Stream stream) override {
    const CurrentDevice current(ordinal_);
    check(queue_copy(crossing, rows, stream), "copying a staged buffer");
  }

  bool copy_if_pinned(Crossing crossing, const RowCopy& rows, Stream stream) override {
    const CurrentDevice current(ordinal_);
    const bool upload = crossing == Crossing::to_device;
    const std::byte* first = upload ? rows.from : rows.to;
    const Index reach = (rows.count - 1) * (upload ? rows.from_pitch : rows.to_pitch) + rows.bytes;
    if (!is_pinned(first) || !is_pinned(first + reach - 1)) return false;
    const cudaError_t status = queue_copy(crossing, rows, stream);
    // Refused if the range was pinned in several pieces, or if its pitch is past the card's limit.
    if (status == cudaErrorInvalidValue || status == cudaErrorInvalidPitchValue) {
      cudaGetLastError();
      return false;
    }
    check(status, "copying pinned memory");
    return true;
  }

  void rearrange(const AnyView& from, const AnyView& to, Stream stream) override {
    const CurrentDevice current(ordinal_);
    pad({from, to}, stream);
  }

  void check_resident(const void* data) override {
    const CurrentDevice current(ordinal_);
    const cudaPointerAttributes found = attributes_of(data);
    if (found.type == cudaMemoryTypeUnregistered) {
      fail(ErrorCode::invalid_argument,
           "a view says that it is on cuda:{}, but its elements are in host memory or were freed; "
           "make a view of host memory with Memory::host()",
           ordinal_);
    }
    if (found.type == cudaMemoryTypeDevice && found.device != ordinal_) {
      fail(ErrorCode::invalid_argument,
           "a view says that it is on cuda:{0}, but its elements are on cuda:{1}; make it with "
           "Memory::cuda({1})",
           ordinal_, found.device);
    }
  }

 private:
  int ordinal_;
  std::shared_ptr<SpareBlocks> spares_ = std::make_shared<SpareBlocks>();
};

}  // namespace

std::shared_ptr<Accelerator> make_accelerator(int ordinal) {
  return std::make_shared<CudaAccelerator>(ordinal);
}

void make_room(Accelerator& gpu, Index bytes) {
  auto& card = dynamic_cast<CudaAccelerator&>(gpu);
  card.free_spares();
  allocate_on(gpu, bytes);
  card.free_spares();
}

// cudaFree may wait for queued kernels, but does not promise to.
Block allocate_table(int ordinal, Index bytes) {
  const Block block = allocate_on(*accelerator_of(Memory::cuda(ordinal)), bytes);
  return {block.get(),
          [block, ordinal](std::byte*) { release_on(ordinal, cudaDeviceSynchronize); }};
}

}  // namespace lagwise::cuda
