#pragma once

#include <optional>
#include <string>

#include "io/file_description.hpp"
#include "io/trace_batch.hpp"

namespace lagwise::io {

/// Consecutive traces of one size, found but not yet decoded.
struct TraceRun {
  Index first_trace = 0;
  Index traces = 0;
  TraceSize size;
  Index offset = 0;
  /// The traces' bytes, if they came from a pipe. A file's are read by whoever decodes them.
  Bytes piped;
};

/// The type that the user gave or the extension tells. Throws a usage error if there is none.
FileType input_type(const ReadOptions& options);

/// Streams the traces of a SEG-Y, SU or npy file or pipe.
class TraceReader {
 public:
  TraceReader(const ReadOptions& options, Warn warn);
  TraceReader(const TraceReader&) = delete;
  TraceReader& operator=(const TraceReader&) = delete;

  const std::string& name() const { return input_.name(); }
  const FileDescription& description() const { return file_; }
  bool is_empty() const { return is_empty_; }
  bool is_pipe() const { return !input_.file().size(); }
  /// The number of traces, if the headers or the file's size make it certain.
  std::optional<Index> known_traces() const;
  /// The number if all are as long as the first. Nothing for a pipe that does not say.
  std::optional<Index> likely_traces() const;
  /// The share of the input that is done once `run` is. Nothing if the total is unknown.
  std::optional<double> fraction_after(const TraceRun& run) const;

  /// Finds the next traces: at least one, and then as many as both limits allow. Returns false at
  /// the end. One thread at a time may call it.
  bool next(TraceRun& run, Index most_traces, Index most_samples);

  /// Reads and decodes a run. Any number of threads may call it, each with its own `scratch`.
  template <class T>
  void load(const TraceRun& run, Bytes& scratch, TraceBatch<T>& batch) const;

  /// After the last trace: the file's trailer, if it has one.
  Bytes finish();

 private:
  void read_first_trace_header(const ReadOptions& options);
  std::span<const std::byte> bytes_of(const TraceRun& run, Bytes& scratch) const;
  Index byte_count(const TraceRun& run) const;

  Warn warn_;
  ByteInput input_;
  FileDescription file_;
  TraceFramer framer_;
  cpu::SampleCodec codec_;
  bool is_empty_ = true;
  std::span<const std::byte> columns_;  // the whole of a column-major array
};

}  // namespace lagwise::io
