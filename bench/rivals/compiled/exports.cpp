// The C functions of a module of contestants. A failure gives 0, and rivals_error says why.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lagwise/device.hpp"
#include "rivals/compiled/contestant.hpp"
#include "rivals/compiled/exports.hpp"
#include "support/transform_lengths.hpp"

namespace lagwise::bench {
namespace {

Contestant lagwise_contestant(const Job& job) {
  const Workload& workload = job.workload;
  const Correlator<float> correlator(device_for(job), job.filter, {workload.samples},
                                     workload.options());
  const Memory memory = correlator.device().memory();
  return {correlator.explain(), [=](const float* traces, float* results, Index rows) {
            const Shape<2> in(rows, workload.samples), out(rows, workload.lags.count());
            correlator(View<const float, 2>({traces, std::size_t(in.size())}, in, memory),
                       View<float, 2>({results, std::size_t(out.size())}, out, memory));
          }};
}

const std::vector<Entrant>& entrants() {
  static const std::vector<Entrant> all = [] {
    std::vector<Entrant> list = rivals();
    list.insert(list.begin(),
                {"Lagwise", "", [](const Job& job) {
                   return std::vector<Variant>{[&] { return lagwise_contestant(job); }};
                 }});
    return list;
  }();
  return all;
}

std::vector<Workload> all_workloads() {
  std::vector<Workload> workloads = standard_workloads();
  for (const Workload& workload : length_series()) workloads.push_back(workload);
  return workloads;
}

std::string last_error;

template <class Call>
auto guarded(const Call& call) -> decltype(call()) {
  last_error.clear();
  try {
    return call();
  } catch (const std::exception& error) {
    last_error = error.what();
    return {};
  }
}

}  // namespace

struct Prepared {
  Job job;
  Contestant contestant;
};

Job job_of(const Request& request) {
  const Workload workload = all_workloads().at(request.workload);
  return {workload,        {request.filter, request.filter + workload.taps},
          request.threads, request.traces,
          request.results, request.rows,
          request.wisdom};
}

extern "C" {

/// JSON: the entrants with their versions, and the workloads.
LAGWISE_RIVALS_EXPORT const char* rivals_catalogue() {
  static const std::string text = [] {
    std::vector<std::string> versions, workloads;
    for (const Entrant& each : entrants()) {
      versions.push_back(fmt::format(R"("{}": "{}")", each.name, each.version));
    }
    for (const Workload& w : all_workloads()) {
      workloads.push_back(fmt::format(R"(["{}", {}, {}, {}, {}, {}, [{}]])", w.name, w.samples,
                                      w.taps, w.lags.first, w.lags.count(), w.circular,
                                      fmt::join(whole_lengths(w, 2), ", ")));
    }
    return fmt::format(R"({{"versions": {{{}}}, "workloads": [{}]}})", fmt::join(versions, ", "),
                       fmt::join(workloads, ", "));
  }();
  return text.c_str();
}

/// Null, with no error, past the entrant's last variant.
LAGWISE_RIVALS_EXPORT Prepared* rivals_prepare(int entrant, const Request* request, int variant) {
  return guarded([&]() -> Prepared* {
    auto prepared = std::make_unique<Prepared>(Prepared{job_of(*request)});
    const std::vector<Variant> variants = entrants().at(entrant).variants(prepared->job);
    if (variant >= std::ssize(variants)) return nullptr;
    prepared->contestant = variants[variant]();
    return prepared.release();
  });
}

LAGWISE_RIVALS_EXPORT const char* rivals_describe(const Prepared* prepared) {
  return prepared->contestant.description.c_str();
}

LAGWISE_RIVALS_EXPORT bool rivals_run(const Prepared* prepared, const float* traces, float* results,
                                      Index rows) {
  return guarded([&] {
    prepared->contestant.run(traces, results, rows);
    return true;
  });
}

LAGWISE_RIVALS_EXPORT void rivals_release(Prepared* prepared) { delete prepared; }

LAGWISE_RIVALS_EXPORT const char* rivals_error() { return last_error.c_str(); }

}  // extern "C"

}  // namespace lagwise::bench
