#include <fmt/format.h>

#include <cmath>

#include "bench/diagnosis.hpp"
#include "bench/report.hpp"
#include "console.hpp"

namespace lagwise::app {
namespace {

std::string figure(double value) {
  return value < 100 ? fmt::format("{:.3g}", value) : grouped(std::llround(value));
}

std::string megabytes(Index bytes) { return grouped(std::llround(1e-6 * bytes)) + " MB"; }

std::string describe(const Workload& workload) {
  return fmt::format("{} samples, a filter of {}, {}lags {} to {}, {}", grouped(workload.samples),
                     grouped(workload.taps), workload.circular ? "circular " : "",
                     workload.lags.first, workload.lags.last,
                     workload.float64 ? "float64" : "float32");
}

std::string describe(const detail::Processors& some) {
  return fmt::format("{}, {}, {}", counted(some.cores, "core"),
                     counted(some.threads, "hardware thread"), counted(some.nodes, "memory node"));
}

std::string heading(const Measurements& measured) {
  const Machine& machine = measured.machine;
  std::string text = fmt::format("Shape    {}\nMachine  {}\n", describe(measured.workload),
                                 describe(machine.installed));
  if (machine.allowed.threads < machine.installed.threads) {
    text += fmt::format("Allowed  {}\n", describe(machine.allowed));
  }
  if (machine.quota) text += fmt::format("Quota    {}\n", counted(*machine.quota, "core"));
  text += fmt::format("Data     {} of random traces and their results, all checked\n",
                      megabytes(measured.batch_bytes));
  if (measured.batch_bytes < 3 * machine.allowed.cache_bytes) {
    text += fmt::format("         Some of it stays in the {} of cache, which flatters memory\n",
                        megabytes(machine.allowed.cache_bytes));
  }
  return text;
}

std::string cpu_table(const Measurements& measured) {
  std::string text = fmt::format(
      "\n{}\nThreads     Traces/s  Gain   GB/s  Cache ceiling  Memory ceiling  Of the lower  "
      "Spread\n",
      measured.cpu_plan);
  for (const CpuSpeed& row : measured.cpu) {
    text += fmt::format("{:7} {:>12} {:5.1f} {:6.1f} {:>14} {:>15} {:12.0f}% {:6.0f}%\n",
                        row.threads, figure(row.speed), row.speed / measured.cpu.front().speed,
                        measured.gigabytes_a_second(row.speed), figure(row.cache_ceiling),
                        figure(row.memory_ceiling), 100 * row.share_of_ceiling(), 100 * row.spread);
  }
  return text;
}

std::string gpu_table(const Measurements& measured, const GpuSpeed& gpu) {
  std::string text = fmt::format(
      "\n{}\nData                   Traces/s    GB/s        Ceiling  Of the ceiling\n", gpu.plan);
  const auto add = [&](const char* place, double speed, double ceiling) {
    text += fmt::format("{:<16} {:>14} {:7.1f} {:>14} {:14.0f}%\n", place, figure(speed),
                        measured.gigabytes_a_second(speed), figure(ceiling), 100 * speed / ceiling);
  };
  add("On the card", gpu.resident, gpu.memory_ceiling);
  add("Pinned memory", gpu.pinned, gpu.link_ceiling);
  add("Ordinary memory", gpu.ordinary, gpu.link_ceiling);
  return text;
}

}  // namespace

std::string text_report(const Measurements& measured) {
  std::string text = heading(measured) + cpu_table(measured);
  for (const GpuSpeed& gpu : measured.gpus) text += gpu_table(measured, gpu);
  text += '\n';
  if (const auto traces = measured.workload.traces) {
    text += fmt::format(
        "The CPU needs {} s to correlate the file's {} traces. If the job takes much longer, "
        "run it with --report.\n",
        figure(*traces / measured.fastest_cpu().speed), grouped(*traces));
  }
  text += diagnose_cpu(measured).sentence + "\n";
  if (const auto verdict = diagnose_gpu(measured)) text += verdict->sentence + "\n";
  return text;
}

}  // namespace lagwise::app
