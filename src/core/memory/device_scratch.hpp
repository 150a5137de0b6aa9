// Memory for one call of a driver that serves every back end.
#pragma once

#include "core/system/host_memory.hpp"
#include "lagwise/array.hpp"

namespace lagwise::detail {

/// Zeros in the device's own memory. Their release waits for the work queued on its stream.
template <class T>
Access<T, 1> device_scratch(const Device& device, Index count) {
  Access<T, 1> scratch = Array<T, 1>({count}).update(device);
  if (scratch.memory().is_host()) prefer_huge_pages(scratch.data(), count * sizeof(T));
  return scratch;
}

/// How many threads may feed the device at once. A GPU's work goes to one stream.
inline int workers_for(const Device& device) {
  return device.memory().is_host() ? device.threads() : 1;
}

/// The same device and stream with fewer threads. It borrows the back end, so `device` must last.
inline Device with_threads(const Device& device, int threads) {
  return {std::shared_ptr<Backend>(std::shared_ptr<Backend>(), &device.backend()), device.stream(),
          threads};
}

}  // namespace lagwise::detail
