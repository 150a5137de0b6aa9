#include "core/memory/stager.hpp"

#include <algorithm>
#include <bit>

#include "core/views/copy_layout.hpp"
#include "core/views/host_copy.hpp"
#include "core/views/layout.hpp"
#include "lagwise/error.hpp"

namespace lagwise::detail {
namespace {

// Each buffer is filled by one parallel loop, and with smaller ones its start and end set the pace.
// Buffers grow to this size on demand, so a small job pins little.
constexpr Index kBufferBytes = Index{16} << 20;
constexpr Index kSmallestBufferBytes = Index{1} << 20;
// The copy engines are slow on rows shorter than this.
constexpr Index kShortestDirectRow = 1024;
constexpr Index kMostKeptWorkspace = Index{128} << 20;
constexpr std::size_t kMostIdleStagers = 8;

}  // namespace

Stager::Stager(Accelerator& gpu)
    : gpu_(gpu), upload_stream_(gpu.make_stream()), download_stream_(gpu.make_stream()) {
  for (SlotEvents& slot : slots_) slot = {gpu.make_event(), gpu.make_event(), gpu.make_event()};
}

std::byte* Stager::workspace(Index bytes) {
  if (bytes > workspace_bytes_) {
    workspace_.reset();
    workspace_bytes_ = 0;
    workspace_ = allocate_on(gpu_, bytes);
    workspace_bytes_ = bytes;
  }
  return workspace_.get();
}

Stager::Buffer& Stager::take(Ring& ring, Index bytes) {
  Buffer& buffer = ring.buffers[ring.next];
  if (buffer.copied) buffer.copied->wait();
  if (buffer.bytes < bytes) {
    const auto size =
        static_cast<Index>(std::bit_ceil<std::size_t>(std::max(bytes, kSmallestBufferBytes)));
    buffer = {gpu_.allocate_pinned(size), size, gpu_.make_event()};
  }
  ring.next = (ring.next + 1) % kRingSize;
  return buffer;
}

bool Stager::copy_directly(Crossing crossing, const AnyView& from, const AnyView& to,
                           Stream stream) {
  const CopyLayout layout(from, to);
  const CopyLayout::Axis& axis = layout.axes[0];
  const RowCopy rows{bytes_of(from), bytes_of(to),   layout.run_bytes,
                     axis.extent,    axis.from_step, axis.to_step};
  const bool plain_rows = layout.rank == 1 && rows.bytes >= kShortestDirectRow &&
                          std::min(rows.from_pitch, rows.to_pitch) >= rows.bytes;
  return (layout.rank == 0 || plain_rows) && gpu_.copy_if_pinned(crossing, rows, stream);
}

void Stager::upload(const AnyView& from, std::byte* to, int threads) {
  const Index bytes = byte_count(from);
  if (bytes == 0) return;
  gpu_.count_moved(Crossing::to_device, bytes);
  const AnyView packed = packed_like(from, to, gpu_.memory());
  if (copy_directly(Crossing::to_device, from, packed, upload_stream())) return;
  for (Index begin = 0; begin < bytes; begin += kBufferBytes) {
    const Index end = std::min(bytes, begin + kBufferBytes);
    Buffer& buffer = take(uploads_, end - begin);
    gather(from, begin, end, buffer.pinned.get(), threads);
    gpu_.copy(Crossing::to_device, {buffer.pinned.get(), to + begin, end - begin}, upload_stream());
    buffer.copied->record(upload_stream());
  }
}

void Stager::download(const std::byte* from, const AnyView& to, int threads) {
  const Index bytes = byte_count(to);
  if (bytes == 0) return;
  gpu_.count_moved(Crossing::to_host, bytes);
  const AnyView packed = packed_like(to, const_cast<std::byte*>(from), gpu_.memory());
  if (copy_directly(Crossing::to_host, packed, to, download_stream())) return;
  for (Index begin = 0; begin < bytes; begin += kBufferBytes) {
    const Index end = std::min(bytes, begin + kBufferBytes);
    if (arrivals_.size() == kRingSize) deliver_oldest(threads);
    Buffer& buffer = take(downloads_, end - begin);
    gpu_.copy(Crossing::to_host, {from + begin, buffer.pinned.get(), end - begin},
              download_stream());
    buffer.copied->record(download_stream());
    arrivals_.push_back({&buffer, to, begin, end});
  }
}

void Stager::deliver_oldest(int threads) {
  const Arrival& arrival = arrivals_.front();
  arrival.buffer->copied->wait();
  scatter(arrival.buffer->pinned.get(), arrival.target, arrival.begin, arrival.end, threads);
  arrivals_.pop_front();
}

void Stager::finish(int threads) {
  while (!arrivals_.empty()) deliver_oldest(threads);
  gpu_.synchronize(upload_stream());
  gpu_.synchronize(download_stream());
}

void Stager::reset() {
  arrivals_.clear();
  finish(1);
  uploads_.next = downloads_.next = 0;  // small calls then need only one buffer each way
  if (workspace_bytes_ > kMostKeptWorkspace) {
    workspace_.reset();
    workspace_bytes_ = 0;
  }
}

void StagerPool::clear() {
  const std::scoped_lock lock(mutex_);
  idle_.clear();
}

BorrowedStager::BorrowedStager(Accelerator& gpu) : pool_(gpu.stagers()) {
  if (const std::scoped_lock lock(pool_.mutex_); !pool_.idle_.empty()) {
    stager_ = std::move(pool_.idle_.back());
    pool_.idle_.pop_back();
  }
  if (!stager_) stager_ = std::make_unique<Stager>(gpu);
}

BorrowedStager::~BorrowedStager() {
  try {
    stager_->reset();
    const std::scoped_lock lock(pool_.mutex_);
    if (pool_.idle_.size() < kMostIdleStagers) pool_.idle_.push_back(std::move(stager_));
  } catch (const std::exception&) {
    stager_.reset();  // the GPU has failed, which its next use reports
  }
}

Block allocate_on(Accelerator& gpu, Index bytes) {
  try {
    return gpu.allocate(bytes);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
  }
  gpu.stagers().clear();
  return gpu.allocate(bytes);
}

}  // namespace lagwise::detail
