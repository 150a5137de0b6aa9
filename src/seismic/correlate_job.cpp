#include "seismic/correlate_job.hpp"

#include <chrono>

#include "core/fail.hpp"
#include "seismic/correlation_step.hpp"
#include "seismic/pilot.hpp"
#include "seismic/processing.hpp"

namespace lagwise::seismic {
namespace {

/// A job with everything settled that needed its files' headers.
struct Settings {
  Pilot pilot;
  CorrelatorOptions options;
  Index result_samples = 0;
  double delay_shift_ms = 0;
};

void check_paths(const CorrelateJob& job) {
  io::output_type(job.output, io::input_type(job.input));
  const auto* pilot = std::get_if<io::ReadOptions>(&job.pilot);
  for (const io::ReadOptions* file : {&job.input, pilot}) {
    if (file == nullptr || !io::is_same_file(file->path, job.output.path)) continue;
    fail(ErrorCode::invalid_argument,
         "the output {} is the same file as the {}, which would be lost; choose another name",
         job.output.path, file == pilot ? "pilot" : "input");
  }
  if (pilot != nullptr && pilot->path == io::kStandardStream && job.input.path == pilot->path) {
    fail(ErrorCode::invalid_argument,
         "the traces and the pilot cannot both come from standard input; put one in a file");
  }
}

double require_interval(std::optional<double> interval_us, const char* flag) {
  if (!interval_us) {
    fail(ErrorCode::bad_data,
         "{} needs the sample interval, but no header gives it; pass --interval MS", flag);
  }
  return *interval_us;
}

[[noreturn]] void refuse_correlated(const std::string& what) {
  fail(ErrorCode::bad_data,
       "{} is already correlated, by its header; pass --recorrelate to correlate it again", what);
}

Settings settle(const CorrelateJob& job, const io::TraceReader& reader, const io::Warn& warn) {
  const io::FileDescription& file = reader.description();
  const Sweep* sweep = std::get_if<Sweep>(&job.pilot);
  Pilot pilot = sweep != nullptr
                    ? make_pilot(*sweep, require_interval(file.interval_us, "--sweep-linear"))
                    : read_pilot(std::get<io::ReadOptions>(job.pilot), file.interval_us, warn);
  const std::optional<double> interval_us = file.interval_us ? file.interval_us : pilot.interval_us;

  Lags lags = job.lags.value_or(job.circular ? Lags::full() : Lags::valid());
  if (job.listen_seconds) {
    const double interval = require_interval(interval_us, "--listen");
    lags = {0, samples_in(*job.listen_seconds, interval, "a listening time") - 1};
  }
  const Index taps = std::ssize(pilot.samples);
  if (job.sweep_seconds) {
    const double interval = require_interval(interval_us, "--sweep-length");
    pilot.samples.resize(
        std::min(taps, samples_in(*job.sweep_seconds, interval, "a sweep length")));
  } else if (lags == Lags::valid() && taps >= file.samples && taps > 1 && !reader.is_empty()) {
    cut_to_sweep(pilot, file, interval_us);
  }
  apply_delay(pilot, job.sweep_delay);

  Index result_samples = lags.window == Lags::Window::given ? lags.count() : file.samples;
  if (lags == Lags::valid()) {
    result_samples = std::max<Index>(file.samples - std::ssize(pilot.samples) + 1, 0);
  }
  if (lags.first != 0 && !interval_us &&
      io::output_type(job.output, file.type) != io::FileType::npy) {
    warn(
        "the sample interval is unknown, so the headers' delay leaves out the first lag; pass "
        "--interval MS to include it");
  }
  const double delay_shift_ms = lags.first * interval_us.value_or(0) / 1000 - pilot.delay_ms;
  return {std::move(pilot),
          {.lags = lags, .circular = job.circular, .scale = job.scale},
          result_samples,
          delay_shift_ms};
}

template <class T>
Device choose_device(const DeviceRequest& request, const io::TraceReader& reader,
                     const Settings& settings) {
  if (request.kind == DeviceRequest::Kind::cuda) {
    return Device::cuda(request.ordinal, nullptr, request.threads);
  }
  // A pipe of unknown length is slower than any CPU.
  const Index traces = reader.likely_traces().value_or(0);
  if (request.kind == DeviceRequest::Kind::cpu || traces == 0 || settings.result_samples == 0) {
    return Device::cpu(request.threads);
  }
  return Correlator<T>::fastest_device({traces, reader.description().samples},
                                       std::ssize(settings.pilot.samples), settings.options,
                                       Memory::host(), request.threads);
}

io::OutputDescription describe_output(const CorrelateJob& job, const io::TraceReader& reader,
                                      const Settings& settings) {
  const io::FileDescription& file = reader.description();
  // A SEG-Y source's own flag says whether its lengths may vary.
  const bool one_length =
      file.type != io::FileType::su || settings.options.lags.window == Lags::Window::given;
  return {.source = &file,
          .samples = settings.result_samples,
          .one_length = one_length,
          .traces = job.drop_auxiliary ? std::nullopt : reader.known_traces(),
          .interval_us = file.interval_us,
          .double_precision = file.framing.encoding.type == io::SampleType::float64,
          .correlation = io::kCorrelated,
          .sweep = settings.pilot.sweep,
          .drops_auxiliary = job.drop_auxiliary,
          .comments = {"CORRELATED BY LAGWISE"}};
}

void check_header(const CorrelateJob& job, const io::TraceReader& reader,
                  const io::HeaderReader& header, Index trace) {
  const io::TraceKind kind = kind_of(header);
  // Recorders put the pilot's autocorrelation on an auxiliary channel of raw records.
  if (kind == io::TraceKind::data && !job.recorrelate &&
      header.get(io::trace_field::kCorrelation) == io::kCorrelated) {
    refuse_correlated(fmt::format("trace {} of {}", trace, reader.name()));
  }
  const io::FileDescription& file = reader.description();
  const int interval = header.get(io::trace_field::kInterval);
  // A writer that left the first trace's interval blank may have left junk in the others.
  if (kind == io::TraceKind::dead || job.input.interval_us || file.first_trace_interval_us == 0 ||
      interval == 0 || interval == file.first_trace_interval_us ||
      io::is_same_interval(file.interval_us.value_or(interval), interval)) {
    return;
  }
  fail(ErrorCode::bad_data,
       "trace {} of {} has a sample interval of {} us, but the file starts with {:g} us; split the "
       "file, or pass --interval if the header is wrong",
       trace, reader.name(), interval, file.interval_us.value_or(0));
}

template <class T>
JobSummary run_as(const CorrelateJob& job, io::TraceReader& reader, const Settings& settings,
                  const io::Warn& warn, const ShowProgress& progress) {
  std::vector<T> pilot = live_samples<T>(settings.pilot);
  const Device device = choose_device<T>(job.device, reader, settings);
  const StreamShape shape = shape_stream(reader, settings.result_samples, sizeof(T), device);
  const int threads_for_chunk = shape.shares_chunks ? device.threads() : 1;
  CorrelationStep<T> correlate(device.memory().is_host() ? Device::cpu(threads_for_chunk)
                                                         : Device::cuda(device.memory().ordinal(),
                                                                        nullptr, threads_for_chunk),
                               std::move(pilot), settings.options, settings.delay_shift_ms);

  std::vector<Step<T>> steps;
  if (job.drop_auxiliary) {
    steps.emplace_back([](io::TraceBatch<T>& batch, Findings& findings) {
      findings.dropped += batch.traces();
      batch.remove_if([](const io::HeaderReader& header) {
        return kind_of(header) == io::TraceKind::auxiliary;
      });
      findings.dropped -= batch.traces();
    });
  }
  steps.emplace_back([&](io::TraceBatch<T>& batch, Findings&) {
    for (Index row = 0; row < batch.traces(); ++row) {
      check_header(job, reader, batch.header(row), batch.number(row));
    }
  });
  steps.emplace_back(std::ref(correlate));

  io::TraceWriter writer(job.output, describe_output(job, reader, settings), warn);
  Findings findings = process_file(reader, steps, writer, shape, device, progress);
  return {.traces = writer.traces_written(),
          .input_samples = reader.description().samples,
          .output_samples = settings.result_samples,
          .device = device.name(),
          .output = writer.name(),
          .findings = std::move(findings)};
}

}  // namespace

JobSummary run(const CorrelateJob& job, const io::Warn& warn, const ShowProgress& progress) {
  const auto start = std::chrono::steady_clock::now();
  check_paths(job);
  io::TraceReader reader(job.input, warn);
  if (reader.description().correlated && !job.recorrelate) refuse_correlated(reader.name());
  const Settings settings = settle(job, reader, warn);

  JobSummary summary = reader.description().framing.encoding.type == io::SampleType::float64
                           ? run_as<double>(job, reader, settings, warn, progress)
                           : run_as<float>(job, reader, settings, warn, progress);
  summary.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return summary;
}

}  // namespace lagwise::seismic
