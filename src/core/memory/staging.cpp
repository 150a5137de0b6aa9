#include "core/memory/staging.hpp"

#include <algorithm>
#include <vector>

#include "core/backend.hpp"
#include "core/integers.hpp"
#include "core/memory/stager.hpp"
#include "core/memory/transfer.hpp"
#include "core/views/layout.hpp"
#include "lagwise/error.hpp"

namespace lagwise::detail {
namespace {

constexpr Index kAlignment = 256;
// The first upload and the last download overlap with nothing, so a batch is cut into many chunks,
// as long as each still fills the link and the GPU.
constexpr Index kChunksWanted = 16;
constexpr Index kSmallestChunkBytes = Index{1} << 20;
constexpr Index kLargestChunkBytes = Index{32} << 20;

// Where each chunk of each operand lies on the device. The workspace holds one region for each
// broadcast input, and one for each slot of every other staged operand.
class Schedule {
 public:
  Schedule(const Device& device, std::span<const AnyView> views, std::size_t input_count,
           bool reads_outputs, int most_slots)
      : device_(device), input_count_(input_count), items_(views.front().shape[0]) {
    Index item_bytes = 0;
    for (const AnyView& view : views) {
      const bool is_input = routes_.size() < input_count;
      const bool staged = view.memory != device.memory();
      const bool broadcast = is_input && view.strides[0] == 0;
      routes_.push_back({view, staged, broadcast, is_input || reads_outputs, !is_input});
      if (staged && !broadcast) item_bytes += byte_count(view) / items_;
    }
    const Index chunk_bytes =
        std::clamp(items_ * item_bytes / kChunksWanted, kSmallestChunkBytes, kLargestChunkBytes);
    chunk_items_ =
        item_bytes == 0 ? items_ : std::clamp<Index>(chunk_bytes / item_bytes, 1, items_);
    slots_ = static_cast<int>(std::min<Index>(most_slots, chunks()));
  }

  Index chunks() const { return divide_up(items_, chunk_items_); }
  int slot_of(Index chunk) const { return static_cast<int>(chunk % slots_); }

  /// Takes smaller chunks, and then fewer slots, for as long as there is too little memory.
  void allocate(FunctionRef<std::byte*(Index bytes)> allocator) {
    for (;;) {
      try {
        workspace_ = allocator(lay_out());
        return;
      } catch (const Error& error) {
        if (error.code() != ErrorCode::out_of_memory || chunk_items_ * slots_ == 1) throw;
      }
      if (chunk_items_ == 1) --slots_;
      chunk_items_ = divide_up(chunk_items_, 2);
    }
  }

  using Move = FunctionRef<void(const AnyView& from, const AnyView& to)>;

  void bring_in(Index chunk, Move move) const {
    for (const Route& route : routes_) {
      if (!route.staged || !route.comes_in || (route.broadcast && chunk > 0)) continue;
      move(outside(route, chunk), inside(route, chunk));
    }
  }

  void take_out(Index chunk, Move move) const {
    for (const Route& route : routes_) {
      if (route.staged && route.goes_out) move(inside(route, chunk), outside(route, chunk));
    }
  }

  void run(Index chunk, FunctionRef<void(const Chunk&)> work) const {
    const Index first = chunk * chunk_items_;
    std::vector<AnyView> views;
    views.reserve(routes_.size());
    for (const Route& route : routes_) {
      AnyView& view = views.emplace_back(route.staged ? inside(route, chunk)
                                                      : items_of(route.view, first, chunk_items_));
      if (!route.broadcast) continue;
      view.shape[0] = std::min(chunk_items_, items_ - first);
      view.strides[0] = 0;
    }
    const std::span all(views);
    work({device_, all.first(input_count_), all.subspan(input_count_), first});
  }

 private:
  struct Route {
    AnyView view;
    bool staged;
    bool broadcast;
    bool comes_in;
    bool goes_out;
    Index offset = 0;
    Index slot_bytes = 0;
  };

  Index lay_out() {
    Index total = 0;
    for (Route& route : routes_) {
      if (!route.staged) continue;
      const Index bytes = round_up(byte_count(outside(route, 0)), kAlignment);
      route.offset = total;
      route.slot_bytes = route.broadcast ? 0 : bytes;
      total += route.broadcast ? bytes : bytes * slots_;
    }
    return total;
  }

  AnyView outside(const Route& route, Index chunk) const {
    return route.broadcast ? items_of(route.view, 0, 1)
                           : items_of(route.view, chunk * chunk_items_, chunk_items_);
  }

  AnyView inside(const Route& route, Index chunk) const {
    std::byte* start = workspace_ + route.offset + slot_of(chunk) * route.slot_bytes;
    return packed_like(outside(route, chunk), start, device_.memory());
  }

  const Device& device_;
  std::size_t input_count_;
  Index items_;
  std::vector<Route> routes_;
  Index chunk_items_ = 1;
  int slots_ = 1;
  std::byte* workspace_ = nullptr;
};

// Kernels that are already queued must not outlive their workspace when a later step throws.
void finishing_on_error(const Device& device, FunctionRef<void()> steps) {
  try {
    steps();
  } catch (...) {
    device.synchronize();
    throw;
  }
}

// Host views on a GPU. Kernels stay on the caller's stream, between a stream of uploads and one of
// downloads, while this thread and its helpers fill and empty the pinned buffers.
void run_overlapped(const Device& device, Schedule& schedule,
                    FunctionRef<void(const Chunk&)> work) {
  const BorrowedStager stager(*device.backend().accelerator());
  const int threads = device.threads();
  schedule.allocate([&](Index bytes) { return stager->workspace(bytes); });
  finishing_on_error(device, [&] {
    for (Index chunk = 0; chunk < schedule.chunks(); ++chunk) {
      const Stager::SlotEvents& slot = stager->events(schedule.slot_of(chunk));
      slot.downloaded->hold(stager->upload_stream());
      schedule.bring_in(chunk, [&](const AnyView& from, const AnyView& to) {
        stager->upload(from, bytes_of(to), threads);
      });
      slot.uploaded->record(stager->upload_stream());

      slot.uploaded->hold(device.stream());
      schedule.run(chunk, work);
      slot.computed->record(device.stream());

      slot.computed->hold(stager->download_stream());
      schedule.take_out(chunk, [&](const AnyView& from, const AnyView& to) {
        stager->download(bytes_of(from), to, threads);
      });
      slot.downloaded->record(stager->download_stream());
    }
    stager->finish(threads);
  });
}

// Views on a GPU that is not the device.
void run_in_turns(const Device& device, Schedule& schedule, FunctionRef<void(const Chunk&)> work) {
  Accelerator* gpu = device.backend().accelerator();
  Block workspace;
  schedule.allocate([&](Index bytes) {
    workspace = gpu ? allocate_on(*gpu, bytes) : allocate_on_host(bytes);
    return workspace.get();
  });
  const auto move = [&](const AnyView& from, const AnyView& to) {
    transfer(from, to, device.threads());
  };
  finishing_on_error(device, [&] {
    for (Index chunk = 0; chunk < schedule.chunks(); ++chunk) {
      schedule.bring_in(chunk, move);
      schedule.run(chunk, work);
      device.synchronize();
      schedule.take_out(chunk, move);
    }
  });
}

}  // namespace

void run_staged(const Device& device, std::span<const AnyView> views, std::size_t input_count,
                bool reads_outputs, FunctionRef<void(const Chunk&)> work) {
  // Work on the caller's stream may still be writing the host memory that is read next.
  device.synchronize();
  const bool overlapped = std::ranges::all_of(views, [&](const AnyView& view) {
    return view.memory.is_host() || view.memory == device.memory();
  });
  Schedule schedule(device, views, input_count, reads_outputs, overlapped ? Stager::kSlots : 1);
  (overlapped ? run_overlapped : run_in_turns)(device, schedule, work);
}

}  // namespace lagwise::detail
