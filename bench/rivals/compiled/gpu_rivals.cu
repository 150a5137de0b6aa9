#include <map>
#include <optional>
#include <sstream>

#include "rivals/compiled/contestant.hpp"
#include "rivals/compiled/cufftdx_kernels.hpp"
#include "rivals/compiled/vkfft.hpp"
#include "support/gpu_cufft_correlator.cuh"

namespace lagwise::bench {
namespace {

bool is_standard(const Workload& workload) { return workload.name.size() == 1; }

// nvcc cannot compile fmt's checked format strings.
template <class... Pieces>
std::string text(const Pieces&... pieces) {
  std::ostringstream stream;
  (stream << ... << pieces);
  return stream.str();
}

std::string describe(int length, bool paired) { return text(length, paired ? " paired" : " real"); }

/// This rival has a search of its own.
std::vector<Variant> cufft_pipelines(const Job& job) {
  return {[&job] {
    const std::shared_ptr rival =
        CufftCorrelator::fastest(job.workload, job.filter, job.traces, job.results, job.rows,
                                 is_standard(job.workload) ? 4 : 1);
    const auto [length, paired, megabytes, streams] = rival->variant();
    return Contestant{text(describe(length, paired), ", ", streams, " x ", megabytes, " MB"),
                      [rival](const float*, float*, Index) { rival->run(); }};
  }};
}

Entrant cufft_entrant() {
  int version = 0;
  check(cufftGetVersion(&version));
  return {"cuFFT", text(version / 1000, ".", version / 100 % 10), cufft_pipelines};
}

[[maybe_unused]] std::string dotted(int version) {
  return text(version / 10000, ".", version / 100 % 100, ".", version % 100);
}

#ifdef LAGWISE_RIVAL_CUFFTDX
Contestant fused_contestant(const Job& job, const FusedKernel& kernel) {
  const Workload& workload = job.workload;
  const Segments segments(workload, kernel.length);
  const std::shared_ptr spectrum = spectrum_on_card(workload, job.filter, kernel.length);
  return {text(describe(kernel.length, kernel.paired), ", ", kernel.elements_per_thread,
               " a thread, ", kernel.blocks_per_multiprocessor, " blocks"),
          [=](const float* traces, float* results, Index rows) {
            check(kernel.launch({traces, results, spectrum.get(), int(rows), int(workload.samples),
                                 int(workload.lags.count()), int(segments.start), int(segments.hop),
                                 int(segments.count)}));
          }};
}

std::vector<Variant> fused_kernels(const Job& job) {
  const Workload& workload = job.workload;
  const Index shortest = shortest_whole(workload);
  const Index longest = workload.circular ? shortest : 2 * shortest + 32;
  std::vector<Variant> variants;
  for (const FusedKernel& kernel : cufftdx_kernels()) {
    const bool fits = (kernel.length >= shortest && kernel.length <= longest) ||
                      suits_segments(workload, kernel.length);
    if (fits && Segments(workload, kernel.length).hop <= kernel.most_lags) {
      variants.emplace_back([&job, kernel] { return fused_contestant(job, kernel); });
    }
  }
  return variants;
}
#endif

#ifdef LAGWISE_RIVAL_VKFFT
/// VkFFT's convolution of paired traces, between the same steps and on the same streams as cuFFT.
class VkfftKernels {
 public:
  explicit VkfftKernels(int length)
      : length_(length),
        chunk_(transforms_in_chunk(kDefaults.chunk_megabytes, length)),
        convolution_(VkfftPlan::Kind::convolution, length, chunk_) {
    if (!convolution_.is_one_pass()) ordering_.emplace(VkfftPlan::Kind::spectrum, length, 1);
  }

  Contestant contestant(const Job& job) {
    const Workload& workload = job.workload;
    const auto state = std::make_shared<State>(
        State{spectra(job), make_branches<Branch>(kDefaults.streams, Index{chunk_} * length_)});
    state->graph = graph_of_chunks(
        state->branches, job.rows, 2 * chunk_, [&](const Branch& branch, Index row) {
          float2* signals = branch.signals.get();
          queue_pad<true>(workload, job.traces + row * workload.samples, signals, length_, chunk_,
                          branch.stream());
          convolution_.queue(signals, state->spectra.get(), branch.stream());
          queue_crop<true>(workload, signals, job.results + row * workload.lags.count(), length_,
                           chunk_, branch.stream());
        });
    return {describe(length_, true),
            [state](const float*, float*, Index) { launch(state->graph); }};
  }

 private:
  static constexpr CufftVariant kDefaults{};

  struct Branch {
    explicit Branch(Index points) : signals(device_buffer<float2>(points)) {}
    cudaStream_t stream() const { return owned_stream.get(); }

    OwnedStream owned_stream = make_stream();
    DeviceBuffer<float2> signals;
  };

  struct State {
    DeviceBuffer<float2> spectra;
    Branches<Branch> branches;
    Graph graph{nullptr, cudaGraphExecDestroy};
  };

  DeviceBuffer<float2> spectrum(const Job& job) {
    std::vector<float> filter = job.filter;
    for (float& tap : filter) tap *= length_;  // both cyclic_taps and VkFFT divide by it
    if (!ordering_) return spectrum_on_card(job.workload, filter, length_);
    const std::vector<float> taps = cyclic_taps(job.workload, filter, length_);
    auto values = rounded_on_card({taps.begin(), taps.end()});
    ordering_->queue(values.get(), nullptr, nullptr);
    return values;
  }

  DeviceBuffer<float2> spectra(const Job& job) {
    const DeviceBuffer<float2> one = spectrum(job);
    auto rows = device_buffer<float2>(Index{chunk_} * length_);
    for (Index row = 0; row < chunk_; ++row) {
      check(cudaMemcpyAsync(rows.get() + row * length_, one.get(), length_ * sizeof(float2),
                            cudaMemcpyDefault));
    }
    check(cudaDeviceSynchronize());
    return rows;
  }

  int length_;
  int chunk_;
  VkfftPlan convolution_;
  std::optional<VkfftPlan> ordering_;
};

std::vector<Variant> vkfft_pipelines(const Job& job) {
  // A length takes seconds to compile. They are never freed, since CUDA may have stopped by then.
  static auto& compiled = *new std::map<int, VkfftKernels>;
  std::vector<Variant> variants;
  for (const int length : whole_lengths(job.workload, is_standard(job.workload) ? 2 : 0)) {
    variants.emplace_back([&job, length] {
      return compiled.try_emplace(length, length).first->second.contestant(job);
    });
  }
  return variants;
}
#endif

}  // namespace

std::vector<Entrant> rivals() {
  std::vector<Entrant> all{cufft_entrant()};
#ifdef LAGWISE_RIVAL_CUFFTDX
  all.push_back({"cuFFTDx", dotted(cufftdx_version()), fused_kernels});
#endif
#ifdef LAGWISE_RIVAL_VKFFT
  all.push_back({"VkFFT", dotted(VkfftPlan::version()), vkfft_pipelines});
#endif
  return all;
}

Device device_for(const Job& /*job*/) { return Device::cuda(); }

}  // namespace lagwise::bench
