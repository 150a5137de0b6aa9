#include "formats/pipe_buffer.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace lagwise::formats {

// Blocks are added only as bytes arrive, so a header that promises too much costs nothing.
Index PipeBuffer::read_until(Index end) {
  while (end_ < end && !has_ended_) {
    if (end_ == (first_block_ + std::ssize(blocks_)) * kBlockBytes) add_block();
    const Index count =
        pipe_.read_some(std::span(*blocks_.back().memory).subspan(end_ % kBlockBytes));
    end_ += count;
    has_ended_ = count == 0;
  }
  return end_;
}

void PipeBuffer::add_block() {
  release(released_);
  if (blocks_in_memory_ == kMostBlocksInMemory) spill_newest();
  if (spare_memory_.empty()) spare_memory_.push_back(std::make_shared<Memory::element_type>());
  const std::scoped_lock lock(mutex_);
  blocks_.push_back({std::move(spare_memory_.back())});
  spare_memory_.pop_back();
  ++blocks_in_memory_;
}

// The newest block is the last that will be decoded.
void PipeBuffer::spill_newest() {
  if (!spill_.is_open()) spill_ = Descriptor::temporary();
  if (spare_spill_offsets_.empty()) {
    spare_spill_offsets_.push_back(spill_size_);
    spill_size_ += kBlockBytes;
  }
  spill_.write_at(spare_spill_offsets_.back(), *blocks_.back().memory, kTemporaryName);
  // Its memory is not reused, since another thread may be copying from it.
  const std::scoped_lock lock(mutex_);
  blocks_.back() = {nullptr, spare_spill_offsets_.back()};
  spare_spill_offsets_.pop_back();
  --blocks_in_memory_;
}

void PipeBuffer::release(Index offset) {
  released_ = std::max(released_, offset);
  const std::scoped_lock lock(mutex_);
  for (; first_block_ < std::min(released_, end_) / kBlockBytes; ++first_block_) {
    if (Block& oldest = blocks_.front(); oldest.memory) {
      spare_memory_.push_back(std::move(oldest.memory));
      --blocks_in_memory_;
    } else {
      spare_spill_offsets_.push_back(oldest.spill_offset);
    }
    blocks_.pop_front();
  }
}

const PipeBuffer::Block& PipeBuffer::block_at(Index offset) const {
  const Index place = offset / kBlockBytes - first_block_;
  if (place < 0 || place >= std::ssize(blocks_)) {
    fail(ErrorCode::io_failure, "{} is a pipe, and cannot be read again; save it as a file first",
         pipe_.name());
  }
  return blocks_[place];
}

std::span<const std::byte> PipeBuffer::view(Index offset, Index count) const {
  const Block& block = block_at(offset);
  if (!block.memory || offset % kBlockBytes + count > kBlockBytes) return {};
  return std::span(*block.memory).subspan(offset % kBlockBytes, count);
}

void PipeBuffer::copy(Index offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    std::unique_lock lock(mutex_);
    const Block block = block_at(offset);
    lock.unlock();

    const Index within = offset % kBlockBytes;
    const Index count = std::min<Index>(std::ssize(bytes), kBlockBytes - within);
    if (block.memory) {
      std::copy_n(block.memory->begin() + within, count, bytes.begin());
    } else {
      spill_.read_at(block.spill_offset + within, bytes.first(count), kTemporaryName);
    }
    bytes = bytes.subspan(count);
    offset += count;
  }
}

}  // namespace lagwise::formats
