// cuFFT's plans, and the process's cache of them.
#pragma once

#include <cufft.h>

#include <memory>
#include <mutex>
#include <optional>

#include "cuda/workspace.hpp"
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
  /// For a real inverse of one axis: the bins from one input to the next, unless they are packed.
  Index input_pitch = 0;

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

  /// Whether one item can spoil another. For some odd lengths cuFFT packs two real rows into one
  /// complex transform, and it does not say which. So the first call tries it out, and waits.
  bool mixes_items(Index input_item_bytes, Index output_item_bytes, const Workspace& workspace,
                   Stream stream);

 private:
  CufftKey key_;
  cufftHandle handle_ = 0;
  std::size_t work_bytes_ = 0;
  std::mutex mutex_;  // the stream and the work area are state of the handle
  std::mutex trial_mutex_;
  std::optional<bool> mixes_items_;
};

}  // namespace lagwise::cuda
