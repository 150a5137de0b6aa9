// Where traces come from: a file of any format, or another source that is cut or joined.
#pragma once

#include <any>
#include <bit>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "core/integers.hpp"
#include "formats/trace_info.hpp"

namespace lagwise::formats {

/// Tells the user of something that does not stop the run.
using Warn = std::function<void(const std::string&)>;

/// What is known of a source once it is open.
struct Description {
  /// What messages call it.
  std::string name;
  /// Such as "segy", "ibm" and big.
  std::string format;
  std::string sample_format;
  std::endian byte_order = std::endian::native;

  bool is_empty = false;
  /// If the headers or the file's size make it certain.
  std::optional<Index> traces;
  /// The number if all are as long as the first. Nothing for a pipe that does not say.
  std::optional<Index> likely_traces;
  /// Of the first trace (a recorder's first that is not auxiliary), or else the header's figure.
  Index samples = 0;
  /// All traces are certain to have that length.
  bool one_length = false;
  /// Its samples need double rather than float.
  bool float64 = false;
  /// It is an array with one axis.
  bool one_dimensional = false;
  /// It can be read only once, in order.
  bool is_pipe = false;

  /// The user's, or else the first that a header states.
  std::optional<double> interval_us;
  /// The first trace that states one contradicts the file's header with this.
  std::optional<double> other_interval_us;
  /// The user gave it, so the traces' own do not count.
  bool interval_is_given = false;

  /// Its traces have headers of their own. Otherwise every TraceInfo is a default one.
  bool has_headers = true;
  /// `TraceInfo::starts_record` holds. Otherwise records are inferred from the numbers.
  bool states_records = false;
  /// Its traces are timed pieces of continuous records, rather than shots.
  bool is_continuous = false;
  bool correlated = false;
  SweepFields sweep;
  /// The trace of each record that holds the pilot, counted from 1. 0 is unstated.
  Index sweep_channel = 0;
  /// Its text header, as lines of ASCII.
  std::string text;

  /// Sources can be joined only if this agrees, such as "480 bytes of headers in a trace".
  std::string trace_layout;
  /// The file's own headers, for a writer that knows them.
  std::any original;
};

/// Consecutive traces of one length. A source counts its traces from 0.
struct TraceRun {
  Index first = 0;
  Index traces = 0;
  Index samples = 0;
  /// What a writer needs to know of their original headers, to tell the size of its output.
  Index header_size = 0;

  Index end() const { return first + traces; }
};

using Samples = std::variant<std::span<float>, std::span<double>>;

/// The caller's room for a run: an entry for each trace, and the samples row after row.
struct TraceRows {
  std::span<TraceInfo> infos;
  std::span<OriginalHeader> headers;
  Samples samples;
};

/// One thread's room for stored bytes, kept from one read to the next.
struct ReadBuffer {
  Bytes bytes;
  /// Spent in getting them, rather than in decoding.
  double seconds = 0;
};

/// One thread at a time calls the functions that are not const. Meanwhile any threads may call the
/// others, for traces that have been found and not released.
class Source {
 public:
  virtual ~Source() = default;

  virtual const Description& description() const = 0;

  /// The traces from `first` that have its length, up to `most`. At the end it gives none, and its
  /// `first` is then the number of traces. `first` may lie ahead of all that was found, which is
  /// then found too, or behind. Throws if the first of these traces is damaged or cut short, or if
  /// the end leaves data unread.
  virtual TraceRun find(Index first, Index most) = 0;

  /// The metadata of the traces from `first`, without their samples.
  virtual void list(Index first, std::span<TraceInfo> infos) const = 0;

  /// Decodes a run, or any part of one, in physical values.
  virtual void read(const TraceRun& run, const TraceRows& rows, ReadBuffer& buffer) const = 0;

  /// Decodes as many samples of one trace as fit, from `first_sample`. `trace` is a run of one.
  /// Unless a source knows better, this reads the whole trace.
  virtual void read_stretch(const TraceRun& trace, Index first_sample, const Samples& samples,
                            ReadBuffer& buffer) const;

  /// The receiver that recorded a piece of a continuous record. Pieces of one receiver, in any
  /// file, have one name, and names sort as receivers should.
  virtual std::string receiver_name(Index trace) const;

  /// Promises that no trace before `end` will be asked for again.
  virtual void release(Index /*end*/) {}

  /// Ranks share out the reading of lengths that no header promises. This tells whether these of
  /// the `likely_traces` are as long as the first, and calls `on_header` for each that it reads.
  virtual bool seems_even(detail::IndexRange /*traces*/,
                          const std::function<void()>& /*on_header*/) {
    return true;
  }
  /// For a source that seems even throughout: no header is then read to find a trace.
  virtual void assume_even() {}

  /// Once the end has been found: what follows the traces, for a writer that knows it.
  virtual std::any trailer() const { return {}; }
};

/// Whether two intervals agree, given that many headers hold only whole microseconds.
bool is_same_interval(double first_us, double second_us);

}  // namespace lagwise::formats
