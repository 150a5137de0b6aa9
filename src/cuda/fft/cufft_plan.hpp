// cuFFT's plans, and the process's cache of them.
#pragma once

#include <cufft.h>

#include <memory>
#include <mutex>

#include "lagwise/device.hpp"

namespace lagwise::cuda {

/// Throws `device_unavailable` if cuFFT cannot be opened.
void require_cufft();

/// A batch of packed transforms.
struct CufftKey {
  int ordinal = 0;
  cufftType type = CUFFT_C2C;
  Shape<2> size;
  Index items = 0;

  bool operator==(const CufftKey&) const = default;
};

/// It owns no work area, so one plan serves any number of streams at once.
class CufftPlan {
 public:
  /// From the cache if it is there. The key's GPU must be current.
  static std::shared_ptr<CufftPlan> find(const CufftKey& key);

  explicit CufftPlan(const CufftKey& key);
  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;
  ~CufftPlan();

  Index work_bytes() const { return static_cast<Index>(work_bytes_); }

  /// Both pointers are aligned to a complex number. A real inverse destroys its input.
  void queue(void* input, void* output, bool inverse, void* work, Stream stream);

 private:
  CufftKey key_;
  cufftHandle handle_ = 0;
  std::size_t work_bytes_ = 0;
  std::mutex mutex_;  // the stream and the work area are state of the handle
};

}  // namespace lagwise::cuda
