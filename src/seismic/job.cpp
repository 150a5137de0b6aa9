#include "seismic/job.hpp"

#include <chrono>

#include "core/fail.hpp"

namespace lagwise::seismic {

void check_paths(const io::ReadOptions& input, const io::WriteOptions& output) {
  io::output_type(output, io::input_type(input));
  check_not_overwritten(input, "input", output);
}

void check_not_overwritten(const io::ReadOptions& file, const char* what,
                           const io::WriteOptions& output) {
  if (!io::is_same_file(file.path, output.path)) return;
  fail(ErrorCode::invalid_argument,
       "the output {} is the same file as the {}, which would be lost; choose another name",
       output.path, what);
}

double require_interval(std::optional<double> interval_us, const char* flag) {
  if (!interval_us) {
    fail(ErrorCode::bad_data,
         "{} needs the sample interval, but no header gives it; pass --interval MS", flag);
  }
  return *interval_us;
}

void check_interval(const io::ReadOptions& input, const io::TraceReader& reader,
                    const io::HeaderReader& header, Index trace) {
  const io::FileDescription& file = reader.description();
  const int interval = header.get(io::trace_field::kInterval);
  // A writer that left the first trace's interval blank may have left junk in the others.
  if (kind_of(header) == io::TraceKind::dead || input.interval_us ||
      file.first_trace_interval_us == 0 || interval == 0 ||
      interval == file.first_trace_interval_us ||
      io::is_same_interval(file.interval_us.value_or(interval), interval)) {
    return;
  }
  fail(ErrorCode::bad_data,
       "trace {} of {} has a sample interval of {} us, but the file starts with {:g} us; split the "
       "file, or pass --interval if the header is wrong",
       trace, reader.name(), interval, file.interval_us.value_or(0));
}

Device choose_device(const DeviceRequest& request, const io::TraceReader& reader,
                     const std::function<Device(Shape<2>)>& fastest) {
  if (request.kind == DeviceRequest::Kind::cuda) {
    return Device::cuda(request.ordinal, nullptr, request.threads);
  }
  // A pipe of unknown length is slower than any CPU.
  const Index traces = reader.likely_traces().value_or(0);
  if (request.kind == DeviceRequest::Kind::cpu || traces == 0) return Device::cpu(request.threads);
  return fastest({traces, reader.description().samples});
}

Device device_for_chunk(const Device& device, const StreamShape& shape) {
  const int threads = shape.shares_chunks ? device.threads() : 1;
  if (device.memory().is_host()) return Device::cpu(threads);
  return Device::cuda(device.memory().ordinal(), nullptr, threads);
}

io::OutputDescription describe_like_input(const io::TraceReader& reader, bool drop_auxiliary) {
  const io::FileDescription& file = reader.description();
  return {.source = &file,
          .samples = file.samples,
          // A SEG-Y source's own flag says whether its lengths may vary.
          .one_length = file.type != io::FileType::su,
          .traces = drop_auxiliary ? std::nullopt : reader.known_traces(),
          .interval_us = file.interval_us,
          .double_precision = is_float64(reader),
          .drops_auxiliary = drop_auxiliary};
}

bool is_float64(const io::TraceReader& reader) {
  return reader.description().framing.encoding.type == io::SampleType::float64;
}

JobSummary timed(const std::function<JobSummary()>& job) {
  const auto start = std::chrono::steady_clock::now();
  JobSummary summary = job();
  summary.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return summary;
}

}  // namespace lagwise::seismic
