#include "rivals/compiled/cpu_rivals.hpp"

#include <fmt/format.h>

#include <atomic>
#include <filesystem>

#include "core/threads/parallel.hpp"
#include "rivals/compiled/exports.hpp"
#include "support/fftw_transform.hpp"

namespace lagwise::bench {
namespace {

/// PATIENT takes so long that it races only at lengths that were planned beforehand.
Entrant fftw_entrant(const std::string& name, bool patient) {
  const std::string version = fftwf_version;
  return {name, version.substr(version.find('-') + 1), [patient](const Job& job) {
            const FftwPlanning planning{patient, job.wisdom};
            std::vector<int> lengths = whole_and_segment_lengths(job.workload);
            std::erase_if(lengths, [&](int length) {
              return patient && !std::filesystem::exists(planning.file_for(length));
            });
            return pipelines(job, lengths, {Layout::interleaved}, [planning](int length, Layout) {
              return std::make_unique<FftwTransform>(length, planning);
            });
          }};
}

}  // namespace

Run on_threads(const Job& job, const std::function<Run()>& make) {
  std::vector<Run> workers(job.threads);
  std::ranges::generate(workers, make);
  return [&job, workers](const float* traces, float* results, Index rows) {
    detail::RangeQueue pairs(job.threads, rows / 2, 1);
    std::atomic<int> started{0};
    detail::run_workers(pairs.threads(), [&] {
      const Run& worker = workers[started++];
      while (const auto range = pairs.take()) {
        const Index first = 2 * range->begin;
        worker(traces + first * job.workload.samples, results + first * job.workload.lags.count(),
               2 * range->end - first);
      }
    });
  };
}

std::vector<Variant> pipelines(const Job& job, const std::vector<int>& lengths,
                               const std::vector<Layout>& layouts, const MakeTransform& make) {
  constexpr const char* kLayouts[] = {"interleaved", "in place", "split", "real"};
  std::vector<Variant> variants;
  for (const int length : lengths) {
    for (const Layout layout : layouts) {
      const auto make_worker = [&job, length, layout, make]() -> Run {
        return std::bind_front(&FftPipeline::run,
                               std::make_shared<FftPipeline>(job.workload, job.filter, length,
                                                             layout, make(length, layout)));
      };
      const std::string name = fmt::format("{} {}", length, kLayouts[static_cast<int>(layout)]);
      variants.emplace_back(
          [&job, name, make_worker] { return Contestant{name, on_threads(job, make_worker)}; });
    }
  }
  return variants;
}

std::vector<Entrant> rivals() {
  std::vector<Entrant> all{fftw_entrant("FFTW MEASURE", false), fftw_entrant("FFTW PATIENT", true)};
#ifdef LAGWISE_RIVAL_MKL
  std::ranges::move(mkl_entrants(), std::back_inserter(all));
#endif
#ifdef LAGWISE_RIVAL_IPP
  std::ranges::move(ipp_entrants(), std::back_inserter(all));
#endif
  return all;
}

Device device_for(const Job& job) { return Device::cpu(job.threads); }

/// Leaves plans in the wisdom folder: MEASURE's for every likely length, and if `patient`,
/// PATIENT's for the best of those.
extern "C" LAGWISE_RIVALS_EXPORT void rivals_plan_fftw(const Request* request, bool patient) {
  const Job job = job_of(*request);
  const int length = fastest_fftw(job.workload, job.filter, {false, job.wisdom})->length();
  if (patient) const FftwTransform planned(length, {true, job.wisdom});
}

}  // namespace lagwise::bench
