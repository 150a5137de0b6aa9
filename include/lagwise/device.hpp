#pragma once

#include <memory>
#include <string>

#include "lagwise/view.hpp"

struct CUstream_st;

namespace lagwise {

/// A `cudaStream_t`. Null is CUDA's default stream.
using Stream = CUstream_st*;

namespace detail {
class Backend;
}

/// Bytes that crossed the link between host memory and a GPU.
struct Traffic {
  Index to_device = 0;
  Index to_host = 0;

  bool operator==(const Traffic&) const = default;
};

/// A cheap handle that says where work runs.
class Device {
 public:
  /// Up to `threads` cores. 0 takes all that the affinity mask and the CPU quota allow.
  static Device cpu(int threads = 0);

  /// One NVIDIA GPU, with work ordered by `stream`. Throws, with the reason, if it is unusable.
  /// `threads` limits the cores that stage host memory.
  static Device cuda(int ordinal = 0, Stream stream = nullptr, int threads = 0);

  /// The number of usable GPUs: 0 without a driver, or in a build without CUDA.
  static int cuda_count();

  /// The defining sums in float64, on one core. It is slow, and meant for checking results.
  static Device reference();

  Device(std::shared_ptr<detail::Backend> backend, Stream stream, int threads);

  /// For example "cpu (avx512, 16 threads)" or "cuda:0 (NVIDIA H100)".
  std::string name() const;
  Memory memory() const;
  Stream stream() const { return stream_; }
  int threads() const { return threads_; }

  /// The same GPU, with work ordered by another stream.
  Device on(Stream stream) const;

  /// Waits for the work queued on this device's stream.
  void synchronize() const;

  /// The elements that this process has sent to this GPU and fetched from it, through arrays,
  /// copies and staging. Zero for a CPU.
  Traffic bytes_moved() const;

  detail::Backend& backend() const { return *backend_; }

 private:
  std::shared_ptr<detail::Backend> backend_;
  Stream stream_;
  int threads_;
};

}  // namespace lagwise
