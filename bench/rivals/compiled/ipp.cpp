// Intel's IPP: its DFT in the common pipeline, and its own cross-correlation.
#include <fmt/format.h>
#include <ipp/ippcore.h>
#include <ipp/ipps.h>
#include <ipp/ippversion.h>

#include <stdexcept>

#include "cpu/instruction_set.hpp"
#include "rivals/compiled/cpu_rivals.hpp"

namespace lagwise::bench {
namespace {

using Bytes = cpu::AlignedBuffer<Ipp8u>;

void check(IppStatus status) {
  if (status < ippStsNoErr) throw std::runtime_error(ippGetStatusString(status));
}

/// At a power of two, IPP's DFT is its FFT.
class IppTransform : public RivalTransform {
 public:
  IppTransform(int length, Layout layout) : layout_(layout) {
    if (layout == Layout::real) {
      initialise(length, ippsDFTGetSize_R_32f, ippsDFTInit_R_32f);
    } else if (layout == Layout::split) {
      initialise(length, ippsDFTGetSize_C_32f, ippsDFTInit_C_32f);
    } else {
      initialise(length, ippsDFTGetSize_C_32fc, ippsDFTInit_C_32fc);
    }
  }

  void forward(Planes signal, Planes bins) override {
    if (layout_ == Layout::real) {
      check(ippsDFTFwd_RToCCS_32f(signal.first, bins.first, tables<IppsDFTSpec_R_32f>(),
                                  work_.data()));
    } else if (layout_ == Layout::split) {
      check(ippsDFTFwd_CToC_32f(signal.first, signal.second, bins.first, bins.second,
                                tables<IppsDFTSpec_C_32f>(), work_.data()));
    } else {
      check(ippsDFTFwd_CToC_32fc(reinterpret_cast<Ipp32fc*>(signal.first),
                                 reinterpret_cast<Ipp32fc*>(bins.first),
                                 tables<IppsDFTSpec_C_32fc>(), work_.data()));
    }
  }

  void real_inverse(float* bins, float* signal) override {
    check(ippsDFTInv_CCSToR_32f(bins, signal, tables<IppsDFTSpec_R_32f>(), work_.data()));
  }

 private:
  template <class Tables>
  Tables* tables() const {
    return reinterpret_cast<Tables*>(tables_.data());
  }

  template <class Measure, class Tables>
  void initialise(int length, Measure measure,
                  IppStatus (*fill)(int, int, IppHintAlgorithm, Tables*, Ipp8u*)) {
    int table_bytes = 0, setup_bytes = 0, work_bytes = 0;
    check(measure(length, IPP_FFT_NODIV_BY_ANY, ippAlgHintFast, &table_bytes, &setup_bytes,
                  &work_bytes));
    tables_ = Bytes(table_bytes);
    work_ = Bytes(work_bytes);
    check(fill(length, IPP_FFT_NODIV_BY_ANY, ippAlgHintFast, tables<Tables>(),
               Bytes(setup_bytes).data()));
  }

  Layout layout_;
  Bytes tables_;
  Bytes work_;
};

std::vector<Variant> ipp_pipelines(const Job& job) {
  return pipelines(
      job, whole_and_segment_lengths(job.workload),
      {Layout::interleaved, Layout::in_place, Layout::split, Layout::real},
      [](int length, Layout layout) { return std::make_unique<IppTransform>(length, layout); });
}

/// It has no circular form, so such a trace is first continued by its own start.
Run cross_correlation(const Job& job, IppAlgType algorithm) {
  const Workload& w = job.workload;
  const int samples = w.samples + (w.circular ? w.taps - 1 : 0), lags = w.lags.count();
  int bytes = 0;
  check(ippsCrossCorrNormGetBufferSize(w.taps, samples, lags, w.lags.first, ipp32f, algorithm,
                                       &bytes));
  return [=, &job, &w, work = std::make_shared<Bytes>(bytes),
          continued = std::vector<float>(samples)](const float* traces, float* results,
                                                   Index rows) mutable {
    for (; rows > 0; --rows, traces += w.samples, results += lags) {
      if (w.circular) {
        std::copy_n(traces, w.taps - 1, std::copy_n(traces, w.samples, continued.data()));
      }
      check(ippsCrossCorrNorm_32f(job.filter.data(), w.taps, w.circular ? continued.data() : traces,
                                  samples, results, lags, w.lags.first, algorithm, work->data()));
    }
  };
}

std::vector<Variant> cross_correlations(const Job& job) {
  constexpr Index kMostDirectTaps = 1000;
  std::vector<Variant> variants;
  for (const auto& [name, algorithm] : {std::pair("FFT", ippAlgFFT), {"direct", ippAlgDirect}}) {
    if (algorithm == ippAlgDirect && job.workload.taps > kMostDirectTaps) continue;
    const auto make_worker = std::bind_front(cross_correlation, std::cref(job), algorithm);
    variants.emplace_back([&job, make_worker, label = name] {
      return Contestant{label, on_threads(job, make_worker)};
    });
  }
  return variants;
}

void follow_instruction_set() {
  ippInit();
  if (cpu::default_instruction_set() == cpu::InstructionSet::avx512) return;
  constexpr Ipp64u kBeforeAvx512 = ippCPUID_AVX512F - 1;
  check(ippSetCpuFeatures(ippGetEnabledCpuFeatures() & kBeforeAvx512));
}

}  // namespace

std::vector<Entrant> ipp_entrants() {
  follow_instruction_set();
  const std::string version = fmt::format("{}.{}", IPP_VERSION_MAJOR, IPP_VERSION_MINOR);
  return {{"IPP DFT", version, ipp_pipelines}, {"IPP CrossCorr", version, cross_correlations}};
}

}  // namespace lagwise::bench
