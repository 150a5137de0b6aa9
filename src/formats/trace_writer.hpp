// The sink of a job: traces become the bytes of a file in any format that can be written.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "formats/byte_sink.hpp"
#include "formats/format.hpp"

namespace lagwise::formats {

/// The traces that come out of a source or a step, and in the end what a file's header must say.
struct OutputDescription {
  /// Where the traces came from. Its own header is carried over where it can be.
  const Description* source = nullptr;
  /// Of the first trace.
  Index samples = 0;
  /// All traces are certain to have that length.
  bool one_length = true;
  /// If it is known beforehand, by one process as by many.
  std::optional<Index> traces;
  /// Written to every trace, if it is known.
  std::optional<double> interval_us;
  /// Keeps float64, in a format where that is usual.
  bool float64 = false;
  /// Nothing leaves the headers' own word.
  std::optional<bool> correlated;
  /// For the file's header. Nothing leaves the source's.
  std::optional<SweepFields> sweep;
  bool flips_polarity = false;
  bool drops_auxiliary = false;
  /// One trace of each shot is dropped too, though its header calls it data.
  bool drops_data_channel = false;
  /// The records that were summed into each one. 0 if that varies.
  Index stacked = 1;
  /// The number of traces may differ from that in the source's header.
  bool changes_count = false;
  /// What was done, for the text header. Lines of any length, with no date or path.
  std::vector<std::string> history;
  /// The first cards of a text header, if the source has none to carry over.
  std::vector<std::string> comments;
};

/// Traces to write. The headers are empty if they have none.
struct TracesToWrite {
  std::span<const TraceInfo> infos;
  std::span<const OriginalHeader> headers;
  /// Row after row.
  std::variant<std::span<const float>, std::span<const double>> samples;
  /// What messages put after "trace", for a row.
  std::function<std::string(Index row)> label;
  /// Their places among the traces of all the inputs, from 0. New headers are numbered by them.
  std::span<const Index> positions;

  /// The samples in each.
  Index length() const;
  Index number(Index row) const { return (positions.empty() ? row : positions[row]) + 1; }
  std::string name(Index row) const;
};

/// Some traces as the bytes of the output. It is reused.
struct EncodedTraces {
  Bytes buffer;
  Index bytes = 0;
  Index traces = 0;
  /// The writer gives each distinct one once.
  std::string warning;
};

/// One of several writers' share of an output. The shares' bytes, joined in order, are the file.
struct OutputShare {
  /// Takes the place of the file that the options name.
  ByteSink* sink = nullptr;
  bool has_start = true;
  bool has_end = true;
  /// Of all the shares: what one writer would put in the header once it had counted them.
  std::optional<Index> total_traces;
};

/// Streams traces to a file or a pipe. A file gets its name in `finish`.
class TraceWriter {
 public:
  TraceWriter(const WriteOptions& options, const OutputDescription& output, Warn warn,
              const OutputShare& share = {});
  ~TraceWriter();

  const std::string& name() const;
  Index traces_written() const;
  /// Otherwise samples go through float32, and have its range.
  bool keeps_float64() const;
  /// Whether the format has a place for a trace's delay and interval.
  bool keeps_times() const;

  /// What these traces will take in the output, at the length that the run states.
  Index size_of(const TraceRun& run) const;

  /// Any number of threads may call it.
  void encode(const TracesToWrite& traces, EncodedTraces& encoded) const;
  /// One thread at a time, in the order of the traces.
  void append(const EncodedTraces& encoded);
  /// Takes the source's `trailer`. The file and its name are on disk when it returns.
  void finish(const std::any& trailer = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lagwise::formats
