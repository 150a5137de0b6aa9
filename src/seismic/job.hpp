// What every job that turns one file of traces into another has in common.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "seismic/processing.hpp"

namespace lagwise::seismic {

struct DeviceRequest {
  enum class Kind { automatic, cpu, cuda };

  Kind kind = Kind::automatic;
  int ordinal = 0;
  /// 0 takes all.
  int threads = 0;
};

struct JobSummary {
  enum class Work { correlation, deconvolution };

  Work work = Work::correlation;
  Index traces = 0;
  /// Of the first trace, before and after.
  Index input_samples = 0;
  Index output_samples = 0;
  double seconds = 0;
  std::string device;
  std::string output;
  Findings findings;
};

/// Throws a usage error unless the output has a usable type and is not the input.
void check_paths(const io::ReadOptions& input, const io::WriteOptions& output);
/// `what` names `file` in the message.
void check_not_overwritten(const io::ReadOptions& file, const char* what,
                           const io::WriteOptions& output);

/// `flag` is the one that needs it.
double require_interval(std::optional<double> interval_us, const char* flag);
/// Throws if a trace's interval is not the file's.
void check_interval(const io::ReadOptions& input, const io::TraceReader& reader,
                    const io::HeaderReader& header, Index trace);

/// `fastest` is asked, with the shape of the whole file, only if the request leaves the choice.
Device choose_device(const DeviceRequest& request, const io::TraceReader& reader,
                     const std::function<Device(Shape<2>)>& fastest);
/// The same CPU or GPU, with the threads that one chunk may use.
Device device_for_chunk(const Device& device, const StreamShape& shape);

/// For traces that keep their lengths and headers.
io::OutputDescription describe_like_input(const io::TraceReader& reader, bool drop_auxiliary);

/// A step.
template <class T>
void drop_auxiliary_traces(io::TraceBatch<T>& batch, Findings& findings) {
  findings.dropped += batch.traces();
  batch.remove_if(
      [](const io::HeaderReader& header) { return kind_of(header) == io::TraceKind::auxiliary; });
  findings.dropped -= batch.traces();
}

/// Whether samples are processed as double rather than float.
bool is_float64(const io::TraceReader& reader);

/// Runs `job`, and fills in its seconds.
JobSummary timed(const std::function<JobSummary()>& job);

}  // namespace lagwise::seismic
