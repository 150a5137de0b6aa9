#pragma once

#include <array>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "formats/system/input_file.hpp"

namespace lagwise::formats {

/// The bytes that have come from a pipe and have not been released. They lie in blocks that never
/// move, so any threads may `copy` them while one thread reads on. Past 40 MiB, new blocks wait in
/// a temporary file.
class PipeBuffer {
 public:
  explicit PipeBuffer(InputFile& pipe) : pipe_(pipe) {}

  /// Reads until `end` bytes have come or the pipe closes, and returns how many have come.
  Index read_until(Index end);
  /// The bytes where they lie, if that is in one block of memory. Otherwise none.
  std::span<const std::byte> view(Index offset, Index count) const;
  void copy(Index offset, std::span<std::byte> bytes) const;
  void release(Index offset);

 private:
  static constexpr Index kBlockBytes = 256 << 10;
  static constexpr Index kMostBlocksInMemory = (40 << 20) / kBlockBytes;
  using Memory = std::shared_ptr<std::array<std::byte, kBlockBytes>>;

  struct Block {
    /// Null once it is spilled.
    Memory memory;
    Index spill_offset = 0;
  };

  const Block& block_at(Index offset) const;
  void add_block();
  void spill_newest();

  InputFile& pipe_;
  Index end_ = 0;
  Index released_ = 0;
  bool has_ended_ = false;
  Index blocks_in_memory_ = 0;
  std::vector<Memory> spare_memory_;

  Descriptor spill_;
  Index spill_size_ = 0;
  std::vector<Index> spare_spill_offsets_;

  /// Held to change these two, and by `copy` to read them.
  mutable std::mutex mutex_;
  std::deque<Block> blocks_;
  Index first_block_ = 0;
};

}  // namespace lagwise::formats
