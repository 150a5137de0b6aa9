// Correlation of traces by cuFFT at its best.
#pragma once

#include "support/gpu_cufft.cuh"
#include "support/gpu_trace_steps.cuh"

namespace lagwise::bench {

class CufftCorrelator {
 public:
  /// `rows` is even.
  CufftCorrelator(const Workload& workload, const std::vector<float>& filter, float* traces,
                  float* results, Index rows, const CufftVariant& variant)
      : workload_(workload),
        variant_(variant),
        bins_(variant.paired ? variant.length : variant.length / 2 + 1),
        chunk_(transforms_in_chunk(variant.chunk_megabytes, bins_)),
        spectrum_(spectrum_on_card(workload, filter, variant.length)),
        branches_(make_branches<CufftBranch>(variant.streams, 1, variant, bins_, chunk_)),
        graph_(graph_of_chunks(branches_, rows, chunk_ * (variant.paired ? 2 : 1),
                               [&](const CufftBranch& branch, Index row) {
                                 float* x = traces + row * workload.samples;
                                 float* y = results + row * workload.lags.count();
                                 variant.paired ? queue<true>(branch, x, y)
                                                : queue<false>(branch, x, y);
                               })) {}

  void run() const { launch(graph_); }
  const CufftVariant& variant() const { return variant_; }

  static std::unique_ptr<CufftCorrelator> fastest(const Workload& workload,
                                                  const std::vector<float>& filter, float* traces,
                                                  float* results, Index rows, int smooth_lengths) {
    return fastest_variant<CufftCorrelator>(whole_lengths(workload, smooth_lengths),
                                            {{4.4, 6}, {6.5, 4}, {9, 3}, {13, 3}}, workload, filter,
                                            traces, results, rows);
  }

 private:
  template <bool Paired>
  void queue(const CufftBranch& branch, float* traces, float* results) const {
    const int length = variant_.length;
    const cudaStream_t stream = branch.stream();
    const bool as_it_is = workload_.circular && !Paired;
    if (!as_it_is) queue_pad<Paired>(workload_, traces, branch.padded(), length, chunk_, stream);
    branch.forward(as_it_is ? traces : branch.padded());
    multiply<4><<<dim3(chunk_, std::max(1, bins_ / 2048)), 256, 0, stream>>>(
        branch.bins(), spectrum_.get(), bins_);
    branch.inverse(as_it_is ? results : branch.padded());
    if (!as_it_is) queue_crop<Paired>(workload_, branch.padded(), results, length, chunk_, stream);
  }

  Workload workload_;
  CufftVariant variant_;
  int bins_;
  int chunk_;
  DeviceBuffer<float2> spectrum_;
  Branches<CufftBranch> branches_;
  Graph graph_;
};

}  // namespace lagwise::bench
