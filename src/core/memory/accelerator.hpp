// The memory side of a back end whose kernels do not work in host memory.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include "lagwise/device.hpp"
#include "lagwise/operand.hpp"

namespace lagwise::detail {

class StagerPool;

/// Uninitialised bytes, freed with their last owner.
using Block = std::shared_ptr<std::byte>;
using OwnedStream = std::shared_ptr<CUstream_st>;

/// A point in a stream. Until it is first recorded, nothing waits for it.
class Event {
 public:
  virtual ~Event() = default;

  virtual void record(Stream stream) = 0;
  /// Later work on `stream` waits for the point as it is recorded now.
  virtual void hold(Stream stream) = 0;
  virtual void wait() = 0;
};

/// `count` runs of `bytes` each. A pitch is the distance from one run to the next.
struct RowCopy {
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  Index bytes = 0;
  Index count = 1;
  Index from_pitch = 0;
  Index to_pitch = 0;
};

enum class Crossing { to_device, to_host };

/// One GPU. Calls that take a stream only queue their work. All are safe from any thread.
class Accelerator : public std::enable_shared_from_this<Accelerator> {
 public:
  explicit Accelerator(Memory memory);
  virtual ~Accelerator();

  Memory memory() const { return memory_; }

  /// Aligned to 256 bytes. Throws `out_of_memory` with the size asked for and the size free.
  virtual Block allocate(Index bytes) = 0;
  virtual Block allocate_pinned(Index bytes) = 0;
  /// A stream that does not wait for the default one.
  virtual OwnedStream make_stream() = 0;
  virtual std::unique_ptr<Event> make_event() = 0;

  virtual void synchronize(Stream stream) = 0;
  virtual void synchronize_all_streams() = 0;

  virtual void zero(std::byte* data, Index bytes, Stream stream) = 0;
  /// Between this memory and one block of `allocate_pinned`.
  virtual void copy(Crossing crossing, const RowCopy& rows, Stream stream) = 0;
  /// The same with a caller's host memory. Does nothing and returns false unless that is pinned.
  virtual bool copy_if_pinned(Crossing crossing, const RowCopy& rows, Stream stream) = 0;
  /// Between two views of one shape in this memory, with any strides.
  virtual void rearrange(const AnyView& from, const AnyView& to, Stream stream) = 0;

  /// Throws if a view that claims to be in this memory starts elsewhere.
  virtual void check_resident(const void* data) = 0;

  StagerPool& stagers() { return *stagers_; }

  void count_moved(Crossing crossing, Index bytes);
  Traffic bytes_moved() const { return {to_device_, to_host_}; }

 private:
  Memory memory_;
  std::unique_ptr<StagerPool> stagers_;
  std::atomic<Index> to_device_{0};
  std::atomic<Index> to_host_{0};
};

/// Makes `accelerator_of` find it for as long as it lives.
void register_accelerator(const std::shared_ptr<Accelerator>& accelerator);

/// The GPU that holds `memory`, opened if need be. Null for host memory.
std::shared_ptr<Accelerator> accelerator_of(Memory memory);

/// Zeros in ordinary host memory, aligned to a cache line. Pages are not touched until used.
Block allocate_on_host(Index bytes);

[[noreturn]] void fail_to_allocate(Memory memory, Index bytes, Index free_bytes);

}  // namespace lagwise::detail
