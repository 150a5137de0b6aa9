// cuFFT at its best: a precomputed spectrum, chunks that stay in L2, several streams in one graph,
// and the fastest of several lengths, with one trace in each transform or two.
#pragma once

#include <cufft.h>

#include <stdexcept>
#include <string>

#include "core/filter_response.hpp"
#include "support/gpu_timing.cuh"
#include "support/workloads.hpp"

namespace lagwise::bench {

inline void check(cufftResult status) {
  if (status != CUFFT_SUCCESS) throw std::runtime_error("cuFFT error " + std::to_string(status));
}

// In these kernels blockIdx.x is the transform. Paired traces are its real and imaginary parts.

template <bool Paired>
__global__ void pad(const float* __restrict__ traces, int samples, float4* padded, int quads) {
  const float* x = traces + Index{blockIdx.x} * samples * (Paired ? 2 : 1);
  const auto at = [&](int i, int row) { return i < samples ? __ldcs(x + row * samples + i) : 0.F; };
#pragma unroll 4
  for (int i = blockIdx.y * blockDim.x + threadIdx.x; i < quads; i += blockDim.x * gridDim.y) {
    padded[Index{blockIdx.x} * quads + i] =
        Paired ? float4{at(2 * i, 0), at(2 * i, 1), at(2 * i + 1, 0), at(2 * i + 1, 1)}
               : float4{at(4 * i, 0), at(4 * i + 1, 0), at(4 * i + 2, 0), at(4 * i + 3, 0)};
  }
}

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

template <bool Paired>
__global__ void crop(const float* __restrict__ padded, int length, float* results, int lags) {
  const Index row = blockIdx.x;
#pragma unroll 4
  for (int i = blockIdx.y * blockDim.x + threadIdx.x; i < lags; i += blockDim.x * gridDim.y) {
    if (Paired) {
      const float2 both = reinterpret_cast<const float2*>(padded)[row * length + i];
      __stcs(results + 2 * row * lags + i, both.x);
      __stcs(results + (2 * row + 1) * lags + i, both.y);
    } else {
      __stcs(results + row * lags + i, padded[row * length + i]);
    }
  }
}

struct CufftVariant {
  int length;
  bool paired;
  double chunk_megabytes = 6.5;
  int streams = 3;
};

class CufftCorrelator {
 public:
  /// `rows` is even.
  CufftCorrelator(const Workload& workload, const std::vector<float>& filter,
                  const CufftVariant& variant, float* traces, float* results, Index rows)
      : workload_(workload),
        variant_(variant),
        bins_(variant.paired ? variant.length : variant.length / 2 + 1),
        chunk_(chunk_for(variant.chunk_megabytes, bins_)),
        spectrum_(spectrum_of(filter)) {
    for (int i = 0; i < variant.streams; ++i) lanes_.push_back(std::make_unique<Lane>(*this));
    const cudaStream_t first = lanes_[0]->stream.get();
    const OwnedEvent event = make_event();
    const auto order = [&](cudaStream_t before, cudaStream_t after) {
      check(cudaEventRecord(event.get(), before));
      check(cudaStreamWaitEvent(after, event.get()));
    };
    check(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    for (const auto& lane : lanes_) order(first, lane->stream.get());
    const Index rows_at_once = chunk_ * (variant.paired ? 2 : 1);
    for (Index i = 0; i * rows_at_once < rows; ++i) {
      const Index row = std::min(i * rows_at_once, rows - rows_at_once);  // the last overlaps
      queue(*lanes_[i % variant.streams], traces + row * workload.samples,
            results + row * workload.lags.count());
    }
    for (const auto& lane : lanes_) order(lane->stream.get(), first);
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(first, &graph));
    check(cudaGraphInstantiate(&graph_, graph));
    check(cudaGraphDestroy(graph));
  }
  CufftCorrelator(const CufftCorrelator&) = delete;
  ~CufftCorrelator() { cudaGraphExecDestroy(graph_); }

  void run() const { check(cudaGraphLaunch(graph_, nullptr)); }
  const CufftVariant& variant() const { return variant_; }

  /// Finds the best length and pairing, and for those the best chunks and streams.
  static std::unique_ptr<CufftCorrelator> fastest(const Workload& workload,
                                                  const std::vector<float>& filter, float* traces,
                                                  float* results, Index rows, int smooth_lengths) {
    std::unique_ptr<CufftCorrelator> best;
    double best_seconds = 0;
    const auto offer = [&](const CufftVariant& variant) {
      auto rival =
          std::make_unique<CufftCorrelator>(workload, filter, variant, traces, results, rows);
      const double seconds = device_seconds([&] { rival->run(); }, 1);
      if (best && seconds >= best_seconds) return;
      best = std::move(rival);
      best_seconds = seconds;
    };
    for (const int length : candidate_lengths(workload, smooth_lengths)) {
      for (const bool paired : {false, true}) offer({length, paired});
    }
    const CufftVariant found = best->variant();
    for (const auto& [megabytes, streams] : {std::pair(4.4, 6), {6.5, 4}, {9, 3}, {13, 3}}) {
      offer({found.length, found.paired, megabytes, streams});
    }
    return best;
  }

 private:
  struct Lane {
    explicit Lane(const CufftCorrelator& owner)
        : padded(device_buffer<float>(owner.chunk_ * owner.variant_.length)),
          bins(device_buffer<float2>(owner.chunk_ * owner.bins_)) {
      const auto [length, paired] = std::pair(owner.variant_.length, owner.variant_.paired);
      check(cufftPlan1d(&forward, length, paired ? CUFFT_C2C : CUFFT_R2C, owner.chunk_));
      check(cufftPlan1d(&inverse, length, paired ? CUFFT_C2C : CUFFT_C2R, owner.chunk_));
      for (const cufftHandle plan : {forward, inverse}) check(cufftSetStream(plan, stream.get()));
    }
    ~Lane() {
      for (const cufftHandle plan : {forward, inverse}) cufftDestroy(plan);
    }

    OwnedStream stream = make_stream();
    DeviceBuffer<float> padded;
    DeviceBuffer<float2> bins;
    cufftHandle forward = 0;
    cufftHandle inverse = 0;
  };

  // Whole half waves of blocks, where there are that many.
  static int chunk_for(double megabytes, int bins) {
    int multiprocessors = 0;
    check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    const int transforms = static_cast<int>(megabytes * 1e6 / sizeof(float2) / bins);
    const int unit = multiprocessors / 2;
    return transforms < unit / 2 ? transforms : (transforms + unit / 2) / unit * unit;
  }

  // The shortest 7-smooth multiples of 32, and the next 2^k and 3 x 2^k.
  static std::vector<int> candidate_lengths(const Workload& w, std::size_t smooth_lengths) {
    if (w.circular) return {static_cast<int>(w.samples)};
    const Index shortest = std::max(w.samples - w.lags.first, w.lags.last + w.taps);
    std::vector<int> lengths;
    for (int length = detail::round_up(shortest, 32), odd = 0; odd != 1; length += 32) {
      for (odd = length; odd % 2 == 0;) odd /= 2;
      const bool smooth = (729 * 625 * 49) % odd == 0;
      if (odd <= 3 || (smooth && lengths.size() < smooth_lengths)) lengths.push_back(length);
    }
    return lengths;
  }

  DeviceBuffer<float2> spectrum_of(const std::vector<float>& filter) const {
    const int length = variant_.length;
    std::vector<detail::Complex> exact(length);
    for (Index j = 0; j < workload_.taps; ++j) {
      exact[detail::modulo(j + workload_.lags.first, length)] += double{filter[j]} / length;
    }
    detail::evaluate_at_unit_roots(exact);
    const std::vector<std::complex<float>> rounded(exact.begin(), exact.end());
    auto spectrum = device_buffer<float2>(length);
    check(cudaMemcpy(spectrum.get(), rounded.data(), length * sizeof(float2), cudaMemcpyDefault));
    return spectrum;
  }

  void queue(const Lane& lane, float* traces, float* results) const {
    constexpr int kThreads = 256;
    const int samples = workload_.samples, lags = workload_.lags.count(), length = variant_.length;
    const cudaStream_t stream = lane.stream.get();
    const dim3 grid(chunk_, std::max(1, bins_ / 2048)), crop_grid(chunk_, std::max(1, lags / 1200));
    float2* bins = lane.bins.get();
    float* padded = variant_.paired ? reinterpret_cast<float*>(bins) : lane.padded.get();
    auto* quads = reinterpret_cast<float4*>(padded);
    const bool as_it_is = workload_.circular && !variant_.paired;

    if (variant_.paired) {
      pad<true><<<grid, kThreads, 0, stream>>>(traces, samples, quads, length / 2);
      check(cufftExecC2C(lane.forward, bins, bins, CUFFT_FORWARD));
    } else {
      if (!as_it_is) pad<false><<<grid, kThreads, 0, stream>>>(traces, samples, quads, length / 4);
      check(cufftExecR2C(lane.forward, as_it_is ? traces : padded, bins));
    }
    multiply<4><<<grid, kThreads, 0, stream>>>(bins, spectrum_.get(), bins_);
    if (variant_.paired) {
      check(cufftExecC2C(lane.inverse, bins, bins, CUFFT_INVERSE));
      crop<true><<<crop_grid, kThreads, 0, stream>>>(padded, length, results, lags);
    } else {
      check(cufftExecC2R(lane.inverse, bins, as_it_is ? results : padded));
      if (!as_it_is) crop<false><<<crop_grid, kThreads, 0, stream>>>(padded, length, results, lags);
    }
  }

  Workload workload_;
  CufftVariant variant_;
  int bins_;
  int chunk_;
  DeviceBuffer<float2> spectrum_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  cudaGraphExec_t graph_ = nullptr;
};

}  // namespace lagwise::bench
