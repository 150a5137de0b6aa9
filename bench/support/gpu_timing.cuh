// Device memory, test data and clocks for the GPU benchmarks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "cuda/runtime.hpp"

namespace lagwise::bench {

inline void check(cudaError_t status) { cuda::check(status, "benchmarking"); }

template <class T>
using DeviceBuffer = std::unique_ptr<T, cudaError_t (*)(void*)>;

template <class T>
DeviceBuffer<T> device_buffer(Index count) {
  void* data = nullptr;
  check(cudaMalloc(&data, count * sizeof(T)));
  return {static_cast<T*>(data), cudaFree};
}

using OwnedStream = std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)>;
using OwnedEvent = std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)>;

inline OwnedStream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  return {stream, cudaStreamDestroy};
}

inline OwnedEvent make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event));
  return {event, cudaEventDestroy};
}

/// Uniform in [-1, 1).
template <class T>
__global__ void fill_with_noise(T* values, Index count) {
  for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < count;
       i += Index{gridDim.x} * blockDim.x) {
    std::uint64_t z = (i + 1) * 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    values[i] = static_cast<std::int64_t>(z) * T{0x1p-63};
  }
}

/// The median seconds, on the card's clock, of work that `run` queues on the default stream.
inline double device_seconds(const std::function<void()>& run, int repeats = 9) {
  std::vector<OwnedEvent> marks;
  for (int i = 0; i <= repeats; ++i) marks.push_back(make_event());
  for (const OwnedEvent& mark : marks) {
    run();
    check(cudaEventRecord(mark.get()));
  }
  check(cudaDeviceSynchronize());
  std::vector<float> milliseconds(repeats);
  for (int i = 0; i < repeats; ++i) {
    check(cudaEventElapsedTime(&milliseconds[i], marks[i].get(), marks[i + 1].get()));
  }
  std::sort(milliseconds.begin(), milliseconds.end());
  return milliseconds[repeats / 2] * 1e-3;
}

}  // namespace lagwise::bench
