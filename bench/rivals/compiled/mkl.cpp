// Intel's oneMKL, through DFTI. It is linked without threads of its own, and takes its instruction
// set from MKL_ENABLE_INSTRUCTIONS.
#include <fmt/format.h>
#include <mkl_dfti.h>
#include <mkl_version.h>

#include <stdexcept>

#include "rivals/compiled/cpu_rivals.hpp"

namespace lagwise::bench {
namespace {

void check(MKL_LONG status) {
  if (status != DFTI_NO_ERROR) throw std::runtime_error(DftiErrorMessage(status));
}

class MklTransform : public RivalTransform {
 public:
  MklTransform(int length, Layout layout) {
    const auto domain = layout == Layout::real ? DFTI_REAL : DFTI_COMPLEX;
    check(DftiCreateDescriptor_s_1d(&descriptor_, domain, length));
    const auto placement = layout == Layout::in_place ? DFTI_INPLACE : DFTI_NOT_INPLACE;
    check(DftiSetValue(descriptor_, DFTI_PLACEMENT, placement));
    if (layout == Layout::real) {
      check(DftiSetValue(descriptor_, DFTI_CONJUGATE_EVEN_STORAGE, DFTI_COMPLEX_COMPLEX));
    }
    check(DftiCommitDescriptor(descriptor_));
  }
  MklTransform(const MklTransform&) = delete;
  ~MklTransform() override { DftiFreeDescriptor(&descriptor_); }

  void forward(Planes signal, Planes bins) override {
    check(DftiComputeForward(descriptor_, signal.first, bins.first));
  }

  void real_inverse(float* bins, float* signal) override {
    check(DftiComputeBackward(descriptor_, bins, signal));
  }

 private:
  DFTI_DESCRIPTOR_HANDLE descriptor_ = nullptr;
};

std::vector<Variant> mkl_pipelines(const Job& job) {
  return pipelines(
      job, whole_and_segment_lengths(job.workload),
      {Layout::interleaved, Layout::in_place, Layout::real},
      [](int length, Layout layout) { return std::make_unique<MklTransform>(length, layout); });
}

}  // namespace

std::vector<Entrant> mkl_entrants() {
  return {{"MKL", fmt::format("{}.{}", __INTEL_MKL__, __INTEL_MKL_UPDATE__), mkl_pipelines}};
}

}  // namespace lagwise::bench
