// Scratch memory for a driver that serves every back end, and must not wait for a GPU.
#pragma once

#include <memory>

#include "core/function_ref.hpp"
#include "lagwise/device.hpp"

namespace lagwise::detail {

/// Freeing a GPU's memory waits for it. So the live plans of one GPU keep one block between them,
/// and streams take turns with it.
class QueuedScratch {
 public:
  explicit QueuedScratch(const Device& device);

  /// Lends uninitialised memory of the device to what `work` does, or queues on the device's
  /// stream.
  void lend(const Device& device, Index bytes, FunctionRef<void(std::byte*)> work) const;

 private:
  struct Kept;

  std::shared_ptr<Kept> kept_;  // null for the host
};

}  // namespace lagwise::detail
