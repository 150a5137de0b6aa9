#include "bench/diagnosis.hpp"

#include <fmt/format.h>

#include <cmath>

namespace lagwise::app {
namespace {

// Below this share of its ideal, a figure needs an explanation.
constexpr double kHealthy = 0.8;
constexpr double kNoisySpread = 0.25;
// Speeds closer than this are as good as equal.
constexpr double kClearGain = 1.1;

long percent(double share) { return std::lround(100 * share); }

// The share of the ideal gain that the step from `fewer` to `more` threads brings to one figure.
double scaling(const CpuSpeed& fewer, const CpuSpeed& more, double CpuSpeed::* figure) {
  return (more.*figure / more.threads) / (fewer.*figure / fewer.threads);
}

class CpuDiagnosis {
 public:
  explicit CpuDiagnosis(const Measurements& measured)
      : measured_(measured), machine_(measured.machine), top_(measured.cpu.back()) {}

  // Figures that cannot be trusted come first, then what would also hold back more cores.
  Verdict verdict() const {
    if (top_.running < kHealthy) return at_quota() ? quota() : other_programs();
    if (noise_could_decide()) return noise();
    if (top_.share_of_ceiling() < kHealthy) return memory_waits();
    if (top_.memory_ceiling < top_.cache_ceiling) return memory_bandwidth();
    if (at_quota()) return quota();
    if (top_.threads < usable_threads()) return thread_limit();
    if (machine_.allowed.cores < machine_.installed.cores) return affinity();
    const CpuSpeed& on_cores = with_one_thread_on_each_core();
    if (scaling(measured_.cpu.front(), on_cores, &CpuSpeed::cache_ceiling) < kHealthy) {
      return shared_cores(on_cores);
    }
    return on_cores.threads < top_.threads ? hardware_threads(on_cores) : arithmetic();
  }

 private:
  // A shared machine is seldom steady, but that matters only to a close call.
  bool noise_could_decide() const {
    const auto [lower, higher] = std::minmax(top_.cache_ceiling, top_.memory_ceiling);
    return top_.spread > kNoisySpread &&
           (top_.share_of_ceiling() < kHealthy || higher < (1 + top_.spread) * lower);
  }

  int usable_threads() const {
    return std::min(machine_.allowed.threads, machine_.quota.value_or(machine_.allowed.threads));
  }

  bool at_quota() const {
    return top_.threads == usable_threads() && usable_threads() < machine_.allowed.threads;
  }

  const CpuSpeed& with_one_thread_on_each_core() const {
    const CpuSpeed* found = &measured_.cpu.front();
    for (const CpuSpeed& each : measured_.cpu) {
      if (each.threads <= machine_.allowed.cores) found = &each;
    }
    return *found;
  }

  std::string threads() const { return counted(top_.threads, "thread"); }

  std::string headroom() const {
    return fmt::format("memory could feed {:.1f} times this speed",
                       top_.memory_ceiling / top_.speed);
  }

  Verdict other_programs() const {
    return {"other_programs",
            fmt::format("Other programs limit this job: its {} got only {}% of the time on the "
                        "processor; stop them, or give the job cores of its own.",
                        threads(), percent(top_.running))};
  }

  Verdict noise() const {
    return {"noise",
            fmt::format("The machine is too noisy to tell what limits this job: repeats on {} "
                        "differ by {}%; try again when it is quiet, or with more --seconds.",
                        threads(), percent(top_.spread))};
  }

  Verdict memory_waits() const {
    const char* advice =
        machine_.allowed.nodes > 1
            ? "run one process on each memory node, under numactl --cpunodebind=N --membind=N"
            : "more cores or faster memory would each help";
    return {"memory_waits",
            fmt::format("Waiting for memory limits this job: on {} it reaches only {}% of the "
                        "lower ceiling, because traffic and arithmetic do not fully overlap; {}.",
                        threads(), percent(top_.share_of_ceiling()), advice)};
  }

  Verdict memory_bandwidth() const {
    const std::string finding = fmt::format(
        "Memory bandwidth limits this job: on {} it moves {:.1f} GB/s of the {:.1f} possible",
        threads(), measured_.gigabytes_a_second(top_.speed),
        measured_.gigabytes_a_second(top_.memory_ceiling));
    const char* fewer_bytes =
        measured_.workload.float64 ? "use float32 or fewer lags" : "ask for fewer lags";
    const std::vector<CpuSpeed>& all = measured_.cpu;
    const CpuSpeed& enough = *std::ranges::find_if(all, [&](const CpuSpeed& each) {
      return kClearGain * each.speed >= measured_.fastest_cpu().speed;
    });
    if (enough.threads == top_.threads) {
      return {"memory_bandwidth",
              fmt::format("{}; {}, or add cores, since the bandwidth still grows with them.",
                          finding, fewer_bytes)};
    }
    return {"memory_bandwidth",
            fmt::format("{}; cores beyond --threads {} add little, so {}, or add memory channels "
                        "or machines.",
                        finding, enough.threads, fewer_bytes)};
  }

  Verdict quota() const {
    return {"cpu_quota",
            fmt::format("The container's CPU quota limits this job to at most {} of {} hardware "
                        "threads; raise it, as with docker run --cpus.",
                        *machine_.quota, machine_.allowed.threads)};
  }

  Verdict thread_limit() const {
    return {"thread_limit",
            fmt::format("--threads limits this job to {} of {} hardware threads, and {}; leave it "
                        "out to use them all.",
                        top_.threads, usable_threads(), headroom())};
  }

  Verdict affinity() const {
    return {"affinity",
            fmt::format("The affinity mask limits this job to {} of {} cores, and {}; give it more "
                        "in taskset, mpirun or the batch system.",
                        machine_.allowed.cores, machine_.installed.cores, headroom())};
  }

  Verdict shared_cores(const CpuSpeed& on_cores) const {
    const CpuSpeed& first = measured_.cpu.front();
    return {
        "shared_cores",
        fmt::format("The cores limit each other: even on data in cache, {} threads are only "
                    "{:.1f} times as fast as {}, so they share physical cores, as virtual ones "
                    "often do, or are slower when all are busy; only more or faster physical "
                    "cores will help.",
                    on_cores.threads, on_cores.cache_ceiling / first.cache_ceiling, first.threads)};
  }

  Verdict hardware_threads(const CpuSpeed& on_cores) const {
    const double gain = top_.speed / on_cores.speed - 1;
    const std::string advice =
        gain < 0 ? fmt::format("pass --threads {}, or add physical cores", on_cores.threads)
                 : fmt::format("{}, so add physical cores", headroom());
    return {"hardware_threads",
            fmt::format("Arithmetic on {} limits this job: threads beyond {} share those cores, so "
                        "going to {} {} {}%; {}.",
                        counted(machine_.allowed.cores, "physical core"), on_cores.threads,
                        top_.threads, gain < 0 ? "loses" : "adds only", percent(std::abs(gain)),
                        advice)};
  }

  Verdict arithmetic() const {
    return {"arithmetic",
            fmt::format("Arithmetic limits this job: it keeps {} busy, and {}; {}add cores or "
                        "machines.",
                        counted(top_.threads, "core"), headroom(),
                        measured_.workload.float64 ? "use float32, or " : "")};
  }

  const Measurements& measured_;
  const Machine& machine_;
  const CpuSpeed& top_;
};

std::string gpu_advice(const GpuSpeed& gpu, double cpu_speed) {
  if (gpu.ordinary > kClearGain * cpu_speed) {
    return fmt::format(
        "from ordinary memory it is {:.1f} times as fast as the CPU, so pass "
        "--device cuda:{}",
        gpu.ordinary / cpu_speed, gpu.ordinal);
  }
  if (gpu.pinned > kClearGain * cpu_speed) {
    return fmt::format(
        "it beats the CPU only from pinned memory, {:.1f} times, so use "
        "Array::pinned or keep the data on the card",
        gpu.pinned / cpu_speed);
  }
  if (gpu.resident > kClearGain * cpu_speed) {
    return fmt::format(
        "stay on the CPU unless the data is already on the card, where it is "
        "{:.1f} times as fast as the CPU",
        gpu.resident / cpu_speed);
  }
  return "stay on the CPU, which is as fast or faster";
}

}  // namespace

std::string counted(int count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Verdict diagnose_cpu(const Measurements& measured) { return CpuDiagnosis(measured).verdict(); }

std::optional<Verdict> diagnose_gpu(const Measurements& measured) {
  if (measured.gpus.empty()) return std::nullopt;
  const GpuSpeed& gpu = *std::ranges::max_element(measured.gpus, {}, &GpuSpeed::pinned);
  const std::string advice = gpu_advice(gpu, measured.fastest_cpu().speed);
  if (gpu.resident < gpu.link_ceiling) {
    return Verdict{"card", fmt::format("The card itself limits cuda:{}, not its link; {}.",
                                       gpu.ordinal, advice)};
  }
  return Verdict{"link", fmt::format("The link limits cuda:{} to {}% of its speed on resident "
                                     "data; {}.",
                                     gpu.ordinal, percent(gpu.pinned / gpu.resident), advice)};
}

}  // namespace lagwise::app
