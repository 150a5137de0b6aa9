#include "core/memory/storage.hpp"

#include <algorithm>
#include <cstring>

#include "core/fail.hpp"
#include "core/memory/stager.hpp"
#include "core/memory/transfer.hpp"
#include "core/system/cores.hpp"
#include "core/views/host_copy.hpp"

namespace lagwise::detail {

Event& Fence::event(Accelerator& gpu) {
  if (!event_) event_ = gpu.make_event();
  return *event_;
}

void Fence::reserve(Accelerator& gpu, Stream stream) {
  if (stream != nullptr) event(gpu);
}

void Fence::include(Accelerator& gpu, Stream stream) {
  if (stream == nullptr) {
    on_default_stream_ = true;
    return;
  }
  event(gpu).hold(stream);  // so that one event stands for every stream so far
  event_->record(stream);
}

void Fence::hold(Accelerator& gpu, Stream stream) {
  if (on_default_stream_ && stream != nullptr) {
    event(gpu).hold(nullptr);
    event_->record(nullptr);
    on_default_stream_ = false;
  }
  if (event_) event_->hold(stream);
}

void Fence::wait(Accelerator& gpu) {
  if (on_default_stream_) gpu.synchronize(nullptr);
  on_default_stream_ = false;
  if (event_) event_->wait();
}

void Storage::Side::wait_until_idle() {
  if (!gpu) return;
  writes.wait(*gpu);
  reads.wait(*gpu);
}

Storage::Storage(Index bytes, std::shared_ptr<Accelerator> pinning)
    : bytes_(bytes), pinning_(std::move(pinning)) {}

Storage::~Storage() {
  try {
    for (Side& side : sides_) side.wait_until_idle();
  } catch (const Error&) {
    return;  // the GPU has failed or was left behind by a fork, so nothing there uses the memory
  }
}

void Storage::check_no_clash(Mode mode) const {
  if (!writer_ && (mode == Mode::read || readers_ == 0)) return;
  fail(ErrorCode::access_conflict,
       "cannot {} an array while it is open for {}; let that access go out of scope first",
       mode == Mode::read ? "read" : "write", writer_ ? "writing" : "reading");
}

// The host's if it is current, since a copy from there crosses only one link.
Storage::Side* Storage::current_side() {
  Side* found = nullptr;
  for (Side& side : sides_) {
    if (side.current && (!found || !side.gpu)) found = &side;
  }
  return found;
}

Storage::Side& Storage::side_on(Accelerator* gpu) {
  const Memory memory = gpu ? gpu->memory() : Memory::host();
  const auto found = std::ranges::find(sides_, memory, &Side::memory);
  if (found != sides_.end()) return *found;
  if (gpu) return sides_.emplace_back(Side{memory, gpu->shared_from_this()});
  return sides_.emplace_back();
}

AnyView Storage::view_of(const Side& side) const {
  return View<std::byte, 1>::unchecked(side.block.get(), {bytes_}, {1}, side.memory);
}

void Storage::refresh(Side& side, Side& source, int threads) {
  if (source.gpu) source.writes.wait(*source.gpu);
  side.wait_until_idle();
  transfer(view_of(source), view_of(side), threads > 0 ? threads : available_cores());
  if (source.gpu) moved_.to_host += bytes_;
  if (side.gpu) moved_.to_device += bytes_;
  side.current = true;
}

std::byte* Storage::open(Accelerator* gpu, Stream stream, Mode mode, int threads) {
  if (bytes_ == 0) return nullptr;
  const std::scoped_lock lock(mutex_);
  check_no_clash(mode);
  Side& side = side_on(gpu);
  Side* source = zeros_ ? nullptr : current_side();
  const bool copies_in = source && !side.current && mode != Mode::overwrite;

  // Closing cannot report a failure, and work that no fence covers would race with the next access.
  if (gpu) side.writes.reserve(*gpu, stream);
  if (gpu && mode == Mode::read) side.reads.reserve(*gpu, stream);

  // New memory is cleared even for an overwrite, so that it never shows another owner's data.
  const bool fresh = !side.block;
  if (fresh) {
    side.block = gpu        ? allocate_on(*gpu, bytes_)
                 : pinning_ ? pinning_->allocate_pinned(bytes_)
                            : allocate_on_host(bytes_);
  }
  if (copies_in) refresh(side, *source, threads);
  if (gpu) {
    side.writes.hold(*gpu, stream);
    if (mode != Mode::read) side.reads.hold(*gpu, stream);
  }
  if (!copies_in && (fresh || (!source && !side.current))) {
    if (gpu) {
      gpu->zero(side.block.get(), bytes_, stream);
      side.writes.include(*gpu, stream);
    } else if (!fresh || pinning_) {
      std::memset(side.block.get(), 0, bytes_);
    }
    side.current = !source && mode != Mode::overwrite;
  }

  if (mode == Mode::read) {
    ++readers_;
  } else {
    writer_ = true;
  }
  return side.block.get();
}

void Storage::close(Memory memory, Stream stream, Mode mode, bool failed) {
  if (bytes_ == 0) return;
  const std::scoped_lock lock(mutex_);
  Side& side = *std::ranges::find(sides_, memory, &Side::memory);
  if (mode == Mode::read) {
    --readers_;
  } else {
    writer_ = false;
    if (side.current || !failed) {
      zeros_ = false;
      for (Side& other : sides_) other.current = &other == &side;
    }
  }
  if (side.gpu) (mode == Mode::read ? side.reads : side.writes).include(*side.gpu, stream);
}

void Storage::borrow(Accelerator* gpu, std::byte* elements, Stream stream) {
  const std::scoped_lock lock(mutex_);
  Side& side = side_on(gpu);
  if (gpu) side.writes.include(*gpu, stream);
  side.block = Block(elements, [](std::byte*) {});
  side.current = true;
  zeros_ = false;
}

std::shared_ptr<Storage> Storage::clone() {
  auto twin = std::make_shared<Storage>(bytes_, pinning_);
  const std::scoped_lock lock(mutex_);
  check_no_clash(Mode::read);
  if (zeros_) return twin;
  Side* source = current_side();
  Accelerator* gpu = source->gpu.get();
  twin->open(gpu, nullptr, Mode::overwrite, 1);
  const AnyView target = twin->view_of(twin->sides_.front());
  if (gpu) {
    source->writes.hold(*gpu, nullptr);
    gpu->rearrange(view_of(*source), target, nullptr);
    source->reads.include(*gpu, nullptr);
  } else {
    copy_on_host(view_of(*source), target, available_cores());
  }
  twin->close(source->memory, nullptr, Mode::overwrite, false);
  return twin;
}

Traffic Storage::bytes_moved() const {
  const std::scoped_lock lock(mutex_);
  return moved_;
}

bool Storage::is_current_in(Memory memory) const {
  const std::scoped_lock lock(mutex_);
  return zeros_ || std::ranges::any_of(sides_, [&](const Side& side) {
           return side.current && side.memory == memory;
         });
}

bool Storage::is_allocated_in(Memory memory) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(sides_,
                             [&](const Side& side) { return side.block && side.memory == memory; });
}

}  // namespace lagwise::detail
