// The elements of an array: one copy for each memory that has used them, and which are current.
#pragma once

#include <list>
#include <mutex>

#include "core/memory/accelerator.hpp"
#include "lagwise/array.hpp"

namespace lagwise::detail {

/// The end of some work on any number of a GPU's streams.
class Fence {
 public:
  /// Makes sure that including `stream` will need no memory.
  void reserve(Accelerator& gpu, Stream stream);
  /// Extends the fence past the work now on `stream`.
  void include(Accelerator& gpu, Stream stream);
  /// Later work on `stream` waits for the fence.
  void hold(Accelerator& gpu, Stream stream);
  void wait(Accelerator& gpu);

 private:
  Event& event(Accelerator& gpu);

  std::unique_ptr<Event> event_;
  /// The default stream is never destroyed, so its event can wait until another stream needs it.
  bool on_default_stream_ = false;
};

class Storage : public std::enable_shared_from_this<Storage> {
 public:
  /// With `pinning`, the host side is pinned memory of that GPU.
  Storage(Index bytes, std::shared_ptr<Accelerator> pinning);
  ~Storage();

  /// Opens an access on `gpu`, or on the host if that is null. If it throws, nothing has changed.
  std::byte* open(Accelerator* gpu, Stream stream, Mode mode, int threads);
  /// A write that `failed` leaves the old elements in force if they are intact somewhere else.
  void close(Memory memory, Stream stream, Mode mode, bool failed);

  /// Takes a caller's memory as its elements, which are ready once `stream` has passed this point.
  /// It must be new.
  void borrow(Accelerator* gpu, std::byte* elements, Stream stream);

  std::shared_ptr<Storage> clone();

  Traffic bytes_moved() const;
  bool is_current_in(Memory memory) const;
  bool is_allocated_in(Memory memory) const;

 private:
  struct Side {
    Memory memory;
    std::shared_ptr<Accelerator> gpu;
    Block block;
    bool current = false;
    Fence writes;
    Fence reads;

    void wait_until_idle();
  };

  void check_no_clash(Mode mode) const;
  Side* current_side();
  Side& side_on(Accelerator* gpu);
  void refresh(Side& side, Side& source, int threads);
  AnyView view_of(const Side& side) const;

  mutable std::mutex mutex_;
  Index bytes_;
  std::shared_ptr<Accelerator> pinning_;
  std::list<Side> sides_;
  /// Until the first write, a side is brought up to date by clearing it.
  bool zeros_ = true;
  int readers_ = 0;
  bool writer_ = false;
  Traffic moved_;
};

}  // namespace lagwise::detail
