// Copies between host memory and one GPU. Pinning memory is slow, so stagers are kept and reused.
#pragma once

#include <array>
#include <deque>
#include <mutex>
#include <vector>

#include "core/memory/accelerator.hpp"

namespace lagwise::detail {

/// A stream for each direction, rings of pinned buffers and a workspace on the GPU. It serves one
/// thread at a time.
class Stager {
 public:
  /// How many chunks of a batch may be on the GPU at once: arriving, in work and leaving.
  static constexpr int kSlots = 3;

  struct SlotEvents {
    std::unique_ptr<Event> uploaded;
    std::unique_ptr<Event> computed;
    std::unique_ptr<Event> downloaded;
  };

  explicit Stager(Accelerator& gpu);

  Stream upload_stream() const { return upload_stream_.get(); }
  Stream download_stream() const { return download_stream_.get(); }
  SlotEvents& events(int slot) { return slots_[slot]; }

  /// Memory on the GPU. A larger request replaces it, so ask before queuing work.
  std::byte* workspace(Index bytes);

  /// Queues a copy of a host view, with any strides, to row-major elements on the GPU.
  void upload(const AnyView& from, std::byte* to, int threads);
  /// The reverse. The elements are in `to` only after `finish`.
  void download(const std::byte* from, const AnyView& to, int threads);
  void finish(int threads);

  /// Waits for what is queued, drops unfinished downloads and frees a large workspace.
  void reset();

 private:
  static constexpr int kRingSize = 4;

  struct Buffer {
    Block pinned;
    Index bytes = 0;
    std::unique_ptr<Event> copied;
  };
  struct Ring {
    std::array<Buffer, kRingSize> buffers;
    int next = 0;
  };
  /// Bytes [begin, end) of `target`, on their way into `buffer`.
  struct Arrival {
    Buffer* buffer;
    AnyView target;
    Index begin;
    Index end;
  };

  /// The next buffer, once its last copy has ended.
  Buffer& take(Ring& ring, Index bytes);
  bool copy_directly(Crossing crossing, const AnyView& from, const AnyView& to, Stream stream);
  void deliver_oldest(int threads);

  Accelerator& gpu_;
  OwnedStream upload_stream_;
  OwnedStream download_stream_;
  std::array<SlotEvents, kSlots> slots_;
  Ring uploads_;
  Ring downloads_;
  std::deque<Arrival> arrivals_;
  Block workspace_;
  Index workspace_bytes_ = 0;
};

/// The idle stagers of one GPU.
class StagerPool {
 public:
  /// Frees their memory.
  void clear();

 private:
  friend class BorrowedStager;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Stager>> idle_;
};

/// A stager for one scope. However the scope ends, no copy is still running after it.
class BorrowedStager {
 public:
  explicit BorrowedStager(Accelerator& gpu);
  BorrowedStager(const BorrowedStager&) = delete;
  BorrowedStager& operator=(const BorrowedStager&) = delete;
  ~BorrowedStager();

  Stager* operator->() const { return stager_.get(); }
  Stager& operator*() const { return *stager_; }

 private:
  StagerPool& pool_;
  std::unique_ptr<Stager> stager_;
};

/// Memory on a GPU. If there is too little, idle stagers give theirs up first.
Block allocate_on(Accelerator& gpu, Index bytes);

}  // namespace lagwise::detail
