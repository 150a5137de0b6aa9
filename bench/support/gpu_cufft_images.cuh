// Full 2-D correlation by cuFFT at its best: a precomputed spectrum, chunks that stay in L2,
// several streams in one graph, and the fastest of several sizes, with one image in each transform
// or two.
#pragma once

#include "support/gpu_cufft_correlator.cuh"

namespace lagwise::bench {

/// Copies squares of `side` into the corners of squares of `length`, or out of them.
/// Paired images are the real and imaginary parts of the padded square.
template <bool Paired, bool Crop>
__global__ void pad_or_crop(float* __restrict__ images, int side, float* __restrict__ padded,
                            int length) {
  constexpr int kImages = Paired ? 2 : 1, kBatch = 4;
  images += Index{blockIdx.x} * kImages * side * side;
  padded += Index{blockIdx.x} * kImages * length * length;
  const unsigned width = Crop ? side : length;
  const unsigned first = blockIdx.y * kBatch * blockDim.x + threadIdx.x;
  float2 values[kBatch] = {};
#pragma unroll
  for (int j = 0; j < kBatch; ++j) {
    const unsigned i = first + j * blockDim.x, row = i / width, column = i % width;
    if (row >= side || column >= side) continue;
    const unsigned at = row * (Crop ? length : side) + column;
    if (Crop) {
      values[j] = Paired ? reinterpret_cast<float2*>(padded)[at] : float2{padded[at], 0};
    } else {
      values[j] = {__ldcs(images + at), Paired ? __ldcs(images + side * side + at) : 0};
    }
  }
#pragma unroll
  for (int j = 0; j < kBatch; ++j) {
    const unsigned i = first + j * blockDim.x;
    if (i >= width * width) break;
    if (Crop) {
      __stcs(images + i, values[j].x);
      if (Paired) __stcs(images + side * side + i, values[j].y);
    } else if (Paired) {
      reinterpret_cast<float2*>(padded)[i] = values[j];
    } else {
      padded[i] = values[j].x;
    }
  }
}

class CufftImages {
 public:
  /// Square images and filter, and an even number of images.
  struct Job {
    View<float, 3> images;
    View<const float, 2> filter;
    View<float, 3> results;
  };

  CufftImages(const Job& job, const CufftVariant& variant)
      : job_(job),
        variant_(variant),
        bins_(variant.length * (variant.paired ? variant.length : variant.length / 2 + 1)),
        chunk_(std::max(1, static_cast<int>(variant.chunk_megabytes * 1e6 / 8 / bins_))),
        spectrum_(spectrum()) {
    for (int i = 0; i < variant.streams; ++i) lanes_.push_back(std::make_unique<Lane>(*this));
    const cudaStream_t first = lanes_[0]->stream.get();
    const OwnedEvent event = make_event();
    const auto order = [&](cudaStream_t before, cudaStream_t after) {
      check(cudaEventRecord(event.get(), before));
      check(cudaStreamWaitEvent(after, event.get()));
    };
    check(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    for (const auto& lane : lanes_) order(first, lane->stream.get());
    const Index count = job.images.shape(0), at_once = chunk_ * (variant.paired ? 2 : 1);
    for (Index i = 0; i * at_once < count; ++i) {
      const Index item = std::min(i * at_once, count - at_once);  // the last overlaps
      const Lane& lane = *lanes_[i % variant.streams];
      variant.paired ? queue<true>(lane, item) : queue<false>(lane, item);
    }
    for (const auto& lane : lanes_) order(lane->stream.get(), first);
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(first, &graph));
    check(cudaGraphInstantiate(&graph_, graph));
    check(cudaGraphDestroy(graph));
  }
  CufftImages(const CufftImages&) = delete;
  ~CufftImages() { cudaGraphExecDestroy(graph_); }

  void run() const { check(cudaGraphLaunch(graph_, nullptr)); }
  const CufftVariant& variant() const { return variant_; }

  /// Finds the best length and pairing, and for those the best chunks and streams.
  static std::unique_ptr<CufftImages> fastest(const Job& job) {
    std::unique_ptr<CufftImages> best;
    double best_seconds = 0;
    const auto offer = [&](const CufftVariant& variant) {
      auto rival = std::make_unique<CufftImages>(job, variant);
      const double seconds = device_seconds([&] { rival->run(); }, 1);
      if (best && seconds >= best_seconds) return;
      best = std::move(rival);
      best_seconds = seconds;
    };
    for (const int length : candidate_lengths(job.results.shape(1))) {
      for (const bool paired : {false, true}) offer({length, paired});
    }
    const CufftVariant found = best->variant();
    for (const auto& [megabytes, streams] :
         {std::pair(4.4, 6), {6.5, 2}, {13, 2}, {13, 3}, {90, 2}}) {
      offer({found.length, found.paired, megabytes, streams});
    }
    return best;
  }

 private:
  struct Lane {
    explicit Lane(const CufftImages& owner)
        : padded(device_buffer<float>(2 * owner.chunk_ * owner.bins_)),
          bins(device_buffer<float2>(owner.chunk_ * owner.bins_)) {
      int lengths[] = {owner.variant_.length, owner.variant_.length};
      const auto plan = [&](cufftHandle& handle, cufftType type) {
        check(cufftPlanMany(&handle, 2, lengths, nullptr, 1, 0, nullptr, 1, 0,
                            owner.variant_.paired ? CUFFT_C2C : type, owner.chunk_));
        check(cufftSetStream(handle, stream.get()));
      };
      plan(forward, CUFFT_R2C);
      plan(inverse, CUFFT_C2R);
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

  // The three shortest 7-smooth multiples of 8, and the next power of two if it is near.
  static std::vector<int> candidate_lengths(Index shortest) {
    std::vector<int> lengths;
    for (int length = detail::round_up(shortest, 8), odd = 0; odd != 1 && length < 2 * shortest;
         length += 8) {
      for (odd = length; odd % 2 == 0;) odd /= 2;
      if (odd == 1 || ((729 * 625 * 49) % odd == 0 && lengths.size() < 3))
        lengths.push_back(length);
    }
    return lengths;
  }

  DeviceBuffer<float2> spectrum() const {
    const Index length = variant_.length, taps = job_.filter.shape(0), width = bins_ / length;
    const auto place = [&](Index tap) { return detail::modulo(tap + 1 - taps, length); };
    std::vector<std::vector<detail::Complex>> rows(taps, std::vector<detail::Complex>(length));
    for (Index i = 0; i < taps; ++i) {
      for (Index j = 0; j < taps; ++j)
        rows[i][place(j)] = double{job_.filter(i, j)} / length / length;
      detail::evaluate_at_unit_roots(rows[i]);
    }
    std::vector<std::complex<float>> rounded(bins_);
    for (Index k = 0; k < width; ++k) {
      std::vector<detail::Complex> column(length);
      for (Index i = 0; i < taps; ++i) column[place(i)] = rows[i][k];
      detail::evaluate_at_unit_roots(column);
      for (Index i = 0; i < length; ++i) rounded[i * width + k] = column[i];
    }
    auto spectrum = device_buffer<float2>(bins_);
    check(cudaMemcpy(spectrum.get(), rounded.data(), bins_ * sizeof(float2), cudaMemcpyDefault));
    return spectrum;
  }

  template <bool Paired>
  void queue(const Lane& lane, Index item) const {
    constexpr int kThreads = 256;
    const int length = variant_.length, lags = job_.results.shape(1);
    const cudaStream_t stream = lane.stream.get();
    const auto grid = [&](int count) {
      return dim3(chunk_, detail::divide_up(count, 4 * kThreads));
    };
    float2* bins = lane.bins.get();
    float* padded = Paired ? reinterpret_cast<float*>(bins) : lane.padded.get();

    pad_or_crop<Paired, false><<<grid(length * length), kThreads, 0, stream>>>(
        job_.images[item].data(), job_.images.shape(1), padded, length);
    check(Paired ? cufftExecC2C(lane.forward, bins, bins, CUFFT_FORWARD)
                 : cufftExecR2C(lane.forward, padded, bins));
    multiply<4><<<grid(bins_), kThreads, 0, stream>>>(bins, spectrum_.get(), bins_);
    check(Paired ? cufftExecC2C(lane.inverse, bins, bins, CUFFT_INVERSE)
                 : cufftExecC2R(lane.inverse, bins, padded));
    pad_or_crop<Paired, true><<<grid(lags * lags), kThreads, 0, stream>>>(job_.results[item].data(),
                                                                          lags, padded, length);
  }

  Job job_;
  CufftVariant variant_;
  int bins_;
  int chunk_;
  DeviceBuffer<float2> spectrum_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  cudaGraphExec_t graph_ = nullptr;
};

}  // namespace lagwise::bench
