#pragma once

#include <cstddef>

#include "lagwise/device.hpp"

namespace lagwise::cuda {

/// Memory for the work that one scope queues on a stream. Nothing waits: it goes back to a pool
/// when the stream gets that far. The GPU must be current.
class Workspace {
 public:
  /// What the GPU's pool keeps between calls: a thirty-second of its memory.
  static Index kept_bytes(int ordinal);

  Workspace(int ordinal, Index bytes, Stream stream);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  std::byte* data() const { return static_cast<std::byte*>(data_); }

 private:
  void* data_ = nullptr;
  Stream stream_;
};

}  // namespace lagwise::cuda
