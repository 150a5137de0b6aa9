// What the cuFFT rivals share. Each has a precomputed spectrum, chunks that stay in L2, several
// streams in one graph, and the fastest of several lengths, with one item in each transform or two.
#pragma once

#include <cufft.h>

#include <stdexcept>
#include <string>

#include "support/gpu_graph.cuh"
#include "support/timing.hpp"

namespace lagwise::bench {

inline void check(cufftResult status) {
  if (status != CUFFT_SUCCESS) throw std::runtime_error("cuFFT error " + std::to_string(status));
}

/// blockIdx.x is the transform.
template <int Batch>
__global__ void multiply(float2* __restrict__ z, const float2* __restrict__ spectrum, int bins) {
  z += Index{blockIdx.x} * bins;
  const int threads = blockDim.x;
  for (int k = blockIdx.y * Batch * threads + threadIdx.x; k < bins;
       k += Batch * threads * gridDim.y) {
    float2 a[Batch];
#pragma unroll
    for (int j = 0; j < Batch; ++j) a[j] = k + j * threads < bins ? z[k + j * threads] : float2{};
#pragma unroll
    for (int j = 0; j < Batch; ++j) {
      if (k + j * threads >= bins) break;
      const float2 h = spectrum[k + j * threads];
      z[k + j * threads] = {a[j].x * h.x - a[j].y * h.y, a[j].x * h.y + a[j].y * h.x};
    }
  }
}

struct CufftVariant {
  int length;
  bool paired;
  double chunk_megabytes = 6.5;
  int streams = 3;
};

/// A stream, with the plans and buffers for one chunk of lines (rank 1) or squares (rank 2).
class CufftBranch {
 public:
  CufftBranch(int rank, const CufftVariant& variant, int bins, int count)
      : paired_(variant.paired),
        bins_(device_buffer<float2>(Index{count} * bins)),
        real_(device_buffer<float2>(paired_ ? 0 : Index{count} * bins)) {
    int lengths[] = {variant.length, variant.length};
    const auto plan = [&](cufftHandle& handle, cufftType type) {
      check(cufftPlanMany(&handle, rank, lengths, nullptr, 1, 0, nullptr, 1, 0, type, count));
      check(cufftSetStream(handle, stream()));
    };
    plan(forward_, paired_ ? CUFFT_C2C : CUFFT_R2C);
    if (!paired_) plan(inverse_, CUFFT_C2R);
  }
  CufftBranch(const CufftBranch&) = delete;
  ~CufftBranch() {
    cufftDestroy(forward_);
    if (!paired_) cufftDestroy(inverse_);
  }

  cudaStream_t stream() const { return stream_.get(); }
  float2* bins() const { return bins_.get(); }
  /// Room for the signals. Paired ones are transformed in place.
  float* padded() const { return reinterpret_cast<float*>(paired_ ? bins() : real_.get()); }

  void forward(float* signals) const {
    check(paired_
              ? cufftExecC2C(forward_, reinterpret_cast<float2*>(signals), bins(), CUFFT_FORWARD)
              : cufftExecR2C(forward_, signals, bins()));
  }

  void inverse(float* signals) const {
    check(paired_
              ? cufftExecC2C(forward_, bins(), reinterpret_cast<float2*>(signals), CUFFT_INVERSE)
              : cufftExecC2R(inverse_, bins(), signals));
  }

 private:
  bool paired_;
  OwnedStream stream_ = make_stream();
  DeviceBuffer<float2> bins_;
  DeviceBuffer<float2> real_;
  cufftHandle forward_ = 0;
  cufftHandle inverse_ = 0;
};

/// Finds the best length and pairing, and for those the best of the chunk sizes and stream counts.
template <class Rival, class... Job>
std::unique_ptr<Rival> fastest_variant(const std::vector<int>& lengths,
                                       const std::vector<std::pair<double, int>>& chunkings,
                                       const Job&... job) {
  Fastest<Rival> best;
  const auto offer = [&](const CufftVariant& variant) {
    auto rival = std::make_unique<Rival>(job..., variant);
    best.offer(rival, device_seconds([&] { rival->run(); }, 1));
  };
  for (const int length : lengths) {
    for (const bool paired : {false, true}) offer({length, paired});
  }
  const CufftVariant found = best.rival->variant();
  for (const auto& [megabytes, streams] : chunkings) {
    offer({found.length, found.paired, megabytes, streams});
  }
  return std::move(best.rival);
}

}  // namespace lagwise::bench
