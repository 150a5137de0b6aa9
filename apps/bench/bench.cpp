// `lagwise bench`: how fast this machine correlates one shape, and what limits it.
#include "bench/report.hpp"
#include "bench/speeds.hpp"
#include "commands.hpp"
#include "core/fail.hpp"
#include "core/system/cores.hpp"
#include "core/system/memory_limit.hpp"
#include "formats/file_options.hpp"
#include "steps/correlate.hpp"

namespace lagwise::app {
namespace {

using Kind = job::DeviceRequest::Kind;
using options::Option;
using options::Type;

// A vibroseis record at 2 ms.
constexpr Index kDefaultSamples = 7501;
constexpr Index kDefaultTaps = 5001;
// Longer traces would take minutes to measure.
constexpr Index kLongest = Index{1} << 22;
constexpr double kMostSeconds = 600;

constexpr Index kMegabyte = 1'000'000;
constexpr Index kSmallestBatchBytes = 500 * kMegabyte;
constexpr Index kLargestBatchBytes = 2000 * kMegabyte;

constexpr Option kTaps{.name = "taps",
                       .value = "N",
                       .help = "The filter's length; goes with --samples",
                       .type = Type::integer,
                       .range = {1, formats::kMostSamples}};
constexpr Option kFloat64{.name = "float64", .help = "In double precision"};
constexpr Option kSeconds{
    .name = "seconds",
    .value = "T",
    .help = "About how long the CPU is measured for. A GPU takes a third of it",
    .type = Type::real,
    .unit = options::Unit::seconds,
    .range = options::kPositive,
    .default_value = "4"};
constexpr Option kMemory{.name = "memory",
                         .value = "N",
                         .help = "Megabytes of test data (default 500 to 2000)",
                         .type = Type::integer,
                         .range = {1, 1 << 30}};

options::OptionGroup own_options() {
  return {
      "Measuring (by default 7501 samples, 5001 taps and lags 0 to N - M, on the CPU and every "
      "GPU)",
      {&kTaps, &kFloat64, &kSeconds, &kMemory, &kJson}};
}

struct BenchRequest {
  job::DeviceRequest device;
  double seconds = 0;
  std::optional<Index> megabytes;
};

struct JobShape {
  Index samples = 0;
  steps::CorrelationShape correlation;
  bool float64 = false;
  std::optional<Index> traces;
};

JobShape shape_from_flags(const CommandLine& line, const options::Settings& settings) {
  for (const auto& [name, value] : line.options) {
    if (std::ranges::count(own_options().options, name, &Option::name) > 0 ||
        std::ranges::count(options::split("samples|lags|circular|device|threads", '|'), name) > 0) {
      continue;
    }
    fail(ErrorCode::invalid_argument, "--{} requires IN", name);
  }
  if (settings.has(formats::kSamples) != settings.has(kTaps)) {
    fail(ErrorCode::invalid_argument,
         "--samples and --taps go together; pass both, or a trace file and its pilot");
  }
  return {
      settings.integer(formats::kSamples).value_or(kDefaultSamples),
      {settings.integer(kTaps).value_or(kDefaultTaps),
       {.lags = survey::wanted_lags(settings, {}), .circular = settings.has(survey::kCircular)}}};
}

JobShape shape_from_files(CommandLine line, const formats::Warn& warn) {
  if (line.options.contains("taps")) fail(ErrorCode::invalid_argument, "--taps excludes IN");
  for (const Option* option : own_options().options) line.options.erase(std::string(option->name));
  line.command = "correlate";
  line.options.insert(
      {{"recorrelate", "true"}, {"trust-pilot", "true"}});  // only the lengths matter
  const job::Request request = job_request(line);
  const job::OpenJob job(request, {}, warn);
  const formats::Description& input = job.inputs().description();
  return {input.samples, correlation_shape(job.steps(), input.samples), input.float64,
          input.likely_traces};
}

void check_length(const char* what, Index length, Index most) {
  if (length >= 1 && length <= most) return;
  fail(ErrorCode::invalid_argument,
       "the benchmark takes 1 to {} {}, but got {}; measure another shape with --samples, --taps "
       "and --lags",
       grouped(most), what, grouped(length));
}

Workload find_workload(const JobShape& shape, bool float64) {
  const auto& [taps, options] = shape.correlation;
  check_length("samples", shape.samples, kLongest);
  check_length("taps", taps, kLongest);
  if (options.lags == Lags::valid() && taps > shape.samples) {
    fail(ErrorCode::invalid_argument,
         "a filter of {} samples does not fit in a trace of {}; choose the lags with --lags", taps,
         shape.samples);
  }
  // The reference plans nothing, so it is the quick way to turn a named window into numbers.
  const Correlator<float> named(Device::reference(), std::vector<float>(taps), {shape.samples},
                                {.lags = options.lags, .circular = options.circular});
  check_length("lags", named.lags().count(), 2 * kLongest);
  return {shape.samples, taps, named.lags(), options.circular, shape.float64 || float64,
          shape.traces};
}

Machine find_machine() {
  const detail::Topology topology;
  const detail::CpuSet allowed = detail::allowed_cpus();
  return {topology.count(topology.online() | allowed), topology.count(allowed),
          detail::cpu_quota()};
}

// A quarter of the memory leaves room for a pinned copy and for the threads' scratch memory.
Index batch_rows(const BenchRequest& request, const Measurements& measured, int threads) {
  const Index most = detail::memory_limit() / 4;
  const Index fewest = threads * measured.workload.bytes();
  const Index usual = std::clamp(std::max(8 * measured.machine.allowed.cache_bytes, 4 * fewest),
                                 kSmallestBatchBytes, kLargestBatchBytes);
  const Index bytes = request.megabytes ? *request.megabytes * kMegabyte : std::min(usual, most);
  if (bytes > most) {
    fail(ErrorCode::invalid_argument,
         "--memory {} is more than a quarter of the memory here; pass at most {}",
         *request.megabytes, most / kMegabyte);
  }
  if (bytes < fewest) {
    fail(ErrorCode::invalid_argument,
         "a trace for each of {} threads takes {} MB, but the test data may take {}; pass fewer "
         "--threads or more --memory",
         threads, detail::divide_up(fewest, kMegabyte), bytes / kMegabyte);
  }
  return bytes / measured.workload.bytes();
}

// A card that is busy or broken should not cost the figures of the others.
template <class T>
std::vector<GpuSpeed> measure_every_gpu(Batch<T>& batch, int threads, double seconds,
                                        const formats::Warn& warn) {
  std::vector<GpuSpeed> speeds;
  for (int ordinal = 0; ordinal < Device::cuda_count(); ++ordinal) {
    try {
      speeds.push_back(measure_gpu(batch, Device::cuda(ordinal, nullptr, threads), seconds));
    } catch (const Error& error) {
      if (error.code() == ErrorCode::bad_data) throw;
      warn(fmt::format("cuda:{} is left out: {}", ordinal, error.what()));
    }
  }
  return speeds;
}

template <class T>
void measure(const BenchRequest& request, Measurements& measured, Console& console) {
  const job::DeviceRequest& wanted = request.device;
  const Device cpu = Device::cpu(wanted.threads);
  std::optional<Device> named_gpu;  // opened first, so that a wrong name fails at once
  if (wanted.kind == Kind::cuda) named_gpu = Device::cuda(wanted.ordinal, nullptr, cpu.threads());
  const Index rows = batch_rows(request, measured, cpu.threads());
  measured.batch_bytes = rows * measured.workload.bytes();

  console.tell(fmt::format("Measuring the CPU for about {:g} s", request.seconds));
  Batch<T> batch(measured.workload, rows, cpu.threads());
  const Correlator<T> correlate = batch.plan_for(cpu);
  measured.cpu_plan = correlate.explain();
  measured.cpu = measure_cpu(batch, correlate, thread_counts(measured.machine, cpu.threads()),
                             request.seconds);

  const double gpu_seconds = request.seconds / 3;
  if (named_gpu) {
    measured.gpus = {measure_gpu(batch, *named_gpu, gpu_seconds)};
  } else if (wanted.kind == Kind::automatic) {
    measured.gpus = measure_every_gpu(batch, cpu.threads(), gpu_seconds, console.warner());
  }
}

void run(const CommandLine& line, const options::Settings& settings, Console& console) {
  const BenchRequest request{job::device_request(settings), *settings.real(kSeconds),
                             settings.integer(kMemory)};
  if (request.seconds > kMostSeconds) {
    fail(ErrorCode::invalid_argument, "expected at most {:g} --seconds, but got {:g}", kMostSeconds,
         request.seconds);
  }
  const JobShape shape = line.paths.empty() ? shape_from_flags(line, settings)
                                            : shape_from_files(line, console.warner());
  Measurements measured{find_workload(shape, settings.has(kFloat64)), find_machine()};
  (measured.workload.float64 ? measure<double> : measure<float>)(request, measured, console);
  print((settings.has(kJson) ? json_report : text_report)(measured));
}

std::vector<options::OptionGroup> all_options() {
  std::vector<options::OptionGroup> groups = survey::pilot_options();
  groups.insert(groups.begin(), own_options());
  groups[0].options.insert(
      groups[0].options.end(),
      {&survey::kLags, &survey::kListen, &survey::kCircular, &job::kDevice, &job::kThreads});
  groups[1].options.push_back(&survey::kShotTraces);
  groups.push_back(formats::reading_options("To override the input's name and headers"));
  return groups;
}

}  // namespace

const Tool kBenchTool{.name = "bench",
                      .help = "Measure this machine, and say what limits it",
                      .paths = "IN",
                      .paths_help = "Take the shape from this file",
                      .options = all_options,
                      .run = run};

}  // namespace lagwise::app
