// bench_correlate_gpu [standard | sweep | host | ragged | shapes | prices]...
//
// standard, sweep  resident data against the memory floor and the best cuFFT pipeline
// host             host to host against the link floor
// ragged           lengths from 500 to 8,000 against a uniform batch
// shapes           the other methods, types and cards' kernels against the memory floor
// prices           each transform's time beside the one that the engine tells the planner
//
// Exits with 1 if a result is wrong, or a standard workload misses its target.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <map>
#include <random>
#include <thread>

#include "cuda/backend.hpp"
#include "lagwise/lagwise.hpp"
#include "lagwise/ragged.hpp"
#include "support/gpu_batch.cuh"
#include "support/gpu_cufft_correlator.cuh"
#include "support/timing.hpp"

namespace lagwise::bench {
namespace {

constexpr double kTargetOverCufft = 2.4;
constexpr double kTargetOverFloor = 1.5;

// A card at its power limit slows its clock, so no contestant starts in another's heat.
double rested_seconds(const std::function<void()>& run, int repeats = 9) {
  std::this_thread::sleep_for(std::chrono::milliseconds(40));
  return device_seconds(run, repeats);
}

bool race_cufft(const std::vector<Workload>& workloads, bool standard) {
  std::printf("\nResident, ms\n%6s %8s %7s %7s %7s %8s %7s\n", "", "lagwise", "floor", "cuFFT",
              "length", "/ floor", "ahead");
  bool passed = true;
  for (const Workload& workload : workloads) {
    const Batch<float> batch(workload, standard ? kInputBytes : kInputBytes / 2);
    const auto rival = CufftCorrelator::fastest(workload, batch.filters, batch.traces.data(),
                                                batch.results.data(), batch.rows, standard ? 4 : 1);
    const Correlator<float> correlator = batch.correlator(Device::cuda());
    const auto ours = [&] { correlator(batch.traces, batch.results); };
    const auto theirs = [&] { rival->run(); };
    const bool right = batch.is_right_after(ours) && batch.is_right_after(theirs);
    const double seconds = rested_seconds(ours), cufft = rested_seconds(theirs, 3);
    const double floor = batch.floor_seconds();
    const bool fast = seconds <= kTargetOverFloor * floor && cufft >= kTargetOverCufft * seconds;
    passed = passed && right && (fast || !standard);
    std::printf("%6s %8.3f %7.3f %7.3f %7d %8.2f %7.2f  %s%s\n", workload.name.c_str(),
                1e3 * seconds, 1e3 * floor, 1e3 * cufft, rival->variant().length, seconds / floor,
                cufft / seconds, right ? "" : "WRONG ", correlator.explain().c_str());
  }
  return passed;
}

bool race_link() {
  std::printf("\nHost to host, ms\n%6s %7s %7s %8s %9s %8s\n", "", "floor", "pinned", "/ floor",
              "ordinary", "/ floor");
  constexpr Index kBytes = kInputBytes / 2, kCapacity = kBytes / sizeof(float) * 9 / 8;
  const Device gpu = Device::cuda();
  auto pinned = Array<float, 2>::pinned(gpu, {2, kCapacity});
  Array<float, 2> ordinary({2, kCapacity});
  const auto pinned_access = pinned.update(), ordinary_access = ordinary.update();
  const OwnedStream up = make_stream(), down = make_stream();
  bool passed = true;
  for (const Workload& workload : standard_workloads()) {
    const Batch<float> batch(workload, kBytes);
    const Correlator<float> correlator = batch.correlator(gpu);
    const auto move = [](const View<float, 2>& from, const View<float, 2>& to, Stream stream) {
      check(cudaMemcpyAsync(to.data(), from.data(), from.size() * sizeof(float), cudaMemcpyDefault,
                            stream));
    };
    std::vector<std::function<void()>> contestants;
    bool right = true;
    for (const View<float, 2>& host : {pinned_access.view(), ordinary_access.view()}) {
      const View<float, 2> traces({host[0].data(), std::size_t(batch.traces.size())},
                                  batch.traces.shape());
      const View<float, 2> results({host[1].data(), std::size_t(batch.results.size())},
                                   batch.results.shape());
      if (contestants.empty()) {
        contestants.emplace_back([&, traces, results] {
          move(traces, batch.traces, up.get());
          move(batch.results, results, down.get());
          check(cudaDeviceSynchronize());
        });
      }
      contestants.emplace_back([&, traces, results] { correlator(traces, results); });
      move(batch.traces, traces, nullptr);
      right &= batch.is_right_after([&] {
        move(batch.results, results, nullptr);
        contestants.back()();
        move(results, batch.results, nullptr);
      });
    }
    const std::vector<double> seconds = race(contestants, 3);
    passed &= right;
    std::printf("%6s %7.1f %7.1f %8.2f %9.1f %8.2f  %s\n", workload.name.c_str(), 1e3 * seconds[0],
                1e3 * seconds[1], seconds[1] / seconds[0], 1e3 * seconds[2],
                seconds[2] / seconds[0], right ? "" : "WRONG");
  }
  return passed;
}

/// Compares the first and the last row with the reference.
bool ragged_is_right(const Ragged<float, 2>& traces, const Ragged<float, 2>& results,
                     const std::vector<float>& filter) {
  const auto row_of = [](const Ragged<float, 2>& rows, Index row) {
    const auto offsets = rows.offsets(0).read();
    std::vector<float> values(offsets[row + 1] - offsets[row]);
    check(cudaMemcpy(values.data(), rows.values().read(Device::cuda()).data() + offsets[row],
                     values.size() * sizeof(float), cudaMemcpyDefault));
    return values;
  };
  for (const Index row : {Index{0}, traces.size() - 1}) {
    const std::vector<float> x = row_of(traces, row), y = row_of(results, row);
    std::vector<float> exact(y.size());
    Correlator<float>(Device::reference(), filter, {x.size()})(View<const float, 1>(x).as_batch(),
                                                               View<float, 1>(exact).as_batch());
    for (std::size_t k = 0; k < y.size(); ++k) {
      if (!(std::abs(y[k] - exact[k]) <= error_bound<float>(x.size(), filter.size()))) return false;
    }
  }
  return true;
}

bool race_ragged() {
  constexpr Index kShortest = 500, kLongest = 8000, kMean = (kShortest + kLongest) / 2;
  std::printf("\nRagged against uniform, full lags, G samples/s\n%6s %8s %8s %6s\n", "taps",
              "ragged", "uniform", "ratio");
  const Device gpu = Device::cuda();
  bool passed = true;
  for (const Index taps : {101, 401}) {
    const Batch<float> batch({"", kMean, taps, {1 - taps, kMean - 1}});
    std::minstd_rand generator(1);
    std::vector<Index> offsets{0};
    while (offsets.back() + kLongest <= batch.traces.size()) {
      offsets.push_back(offsets.back() + kShortest + generator() % (kLongest - kShortest + 1));
    }
    const View<const float, 1> values({batch.traces.data(), std::size_t(offsets.back())},
                                      {offsets.back()}, Memory::cuda());
    const auto traces = Ragged<float, 2>::from_offsets(gpu, {offsets}, values);
    const Correlator<float> correlator(gpu, batch.filters, {kLongest});
    Ragged<float, 2> results = correlator(traces);
    const Correlator<float> plain = batch.correlator(gpu);
    const auto run_plain = [&] { plain(batch.traces, batch.results); };
    const bool right =
        ragged_is_right(traces, results, batch.filters) && batch.is_right_after(run_plain);
    const double ragged = values.size() / rested_seconds([&] { correlator(traces, results); });
    const double uniform = batch.traces.size() / rested_seconds(run_plain);
    passed &= right;
    std::printf("%6ld %8.1f %8.1f %6.2f  %s\n", taps, 1e-9 * ragged, 1e-9 * uniform,
                ragged / uniform, right ? "" : "WRONG");
  }
  return passed;
}

template <class T>
bool race_floor(const char* note, const Batch<T>& batch, const Device& device = Device::cuda(),
                const CorrelatorOptions& options = {}) {
  const Correlator<T> correlator = batch.correlator(device, options);
  const auto ours = [&] { correlator(batch.traces, batch.results); };
  const bool right = batch.is_right_after(ours);
  const double seconds = rested_seconds(ours, 5);
  const Workload& w = batch.workload;
  std::printf("%-10s %9ld %8ld %9ld %8.3f %11.3f %8.2f  %s%s\n", note, w.samples, w.taps,
              batch.lags, 1e3 * seconds, 1e9 * seconds / batch.rows,
              seconds / batch.floor_seconds(), right ? "" : "WRONG ", correlator.explain().c_str());
  return right;
}

void print_floor_heading() {
  std::printf("\n%-10s %9s %8s %9s %8s %11s %8s\n", "", "samples", "taps", "lags", "ms",
              "ns / trace", "/ floor");
}

Device portable_device() { return {cuda::backend(0, cuda::Kernels::portable), nullptr, 0}; }

bool race_shapes() {
  print_floor_heading();
  bool passed = true;
  for (const Workload& workload : standard_workloads()) {
    passed &= race_floor("float64", Batch<double>(workload));
    passed &= race_floor("sm_75", Batch<float>(workload), portable_device());
    passed &= race_floor("pilots", Batch<float>(workload, kInputBytes, 128));
  }
  const Workload others[] = {{"short", 3001, 3, {0, 2998}},
                             {"short", 3001, 21, {0, 2980}},
                             {"tiny", 33, 5, {0, 28}},
                             {"tiny", 150, 50, {0, 100}},
                             {"few lags", 400, 400, {0, 0}},
                             {"few lags", 5003, 5001, {0, 2}},
                             {"few lags", 1'000'099, 1'000'000, {0, 99}},
                             {"circular", 3001, 3001, {0, 3000}, true},
                             {"long", 100'000'000, 1001, {0, 99'998'999}},
                             {"long", 300'001, 100'000, {0, 200'001}},
                             {"long", 10'000'000, 1'000'000, {0, 9'000'000}}};
  for (const Workload& workload : others) {
    passed &= race_floor(workload.name.c_str(), Batch<float>(workload));
  }
  return passed;
}

/// Full windows with a third of their lags wanted.
template <class T>
bool check_prices(const Device& device) {
  print_floor_heading();
  bool passed = true;
  for (const detail::Transform& listed : device.backend().engines<T>().correlation->transforms()) {
    const Index n = listed.length;
    if (n > 1 << 16) break;
    const Workload workload = listed.cyclic ? Workload{"", n, n, {0, n - 1}, true}
                                            : Workload{"", n - 1, n - n / 3, {0, n / 3 - 1}};
    passed &= race_floor(std::to_string(listed.nanoseconds).c_str(), Batch<T>(workload), device,
                         {.method = Method::one_transform, .longest_transform = n});
  }
  return passed;
}

bool check_all_prices() {
  bool passed = true;
  for (const Device& device : {Device::cuda(), portable_device()}) {
    passed &= check_prices<float>(device);
    passed &= check_prices<double>(device);
  }
  return passed;
}

}  // namespace
}  // namespace lagwise::bench

int main(int argc, char** argv) try {
  using namespace lagwise::bench;
  const std::map<std::string, bool (*)()> parts = {
      {"standard", [] { return race_cufft(standard_workloads(), true); }},
      {"sweep", [] { return race_cufft(length_sweep(), false); }},
      {"host", race_link},
      {"ragged", race_ragged},
      {"shapes", race_shapes},
      {"prices", check_all_prices}};
  std::vector<std::string> wanted(argv + 1, argv + argc);
  if (wanted.empty()) wanted = {"standard", "sweep", "host", "ragged"};
  bool passed = true;
  for (const std::string& name : wanted) {
    if (!parts.contains(name)) {
      std::fputs(
          "usage: bench_correlate_gpu [standard | sweep | host | ragged | shapes | prices]...\n",
          stderr);
      return 2;
    }
    if (&name == wanted.data()) std::puts(lagwise::Device::cuda().name().c_str());
    passed &= parts.at(name)();
  }
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
