#pragma once

#include <functional>
#include <optional>
#include <string>

#include "io/header_fields.hpp"
#include "io/trace_framer.hpp"

namespace lagwise::io {

/// Tells the user of something that does not stop the run.
using Warn = std::function<void(const std::string&)>;

/// A file to read, and what the user says about it in place of its name and headers.
struct ReadOptions {
  std::string path;
  std::optional<FileType> type;
  std::optional<SampleType> sample_type;
  std::optional<std::endian> order;
  std::optional<Index> samples;
  std::optional<double> interval_us;
  /// How the flags for these overrides start, for messages.
  std::string flag_prefix = "--";
};

/// What is known of a file once its start has been read.
struct FileDescription {
  FileType type = FileType::segy;
  Framing framing;
  /// Of the first trace, or the header's figure if there is no trace.
  Index samples = 0;
  std::optional<double> interval_us;
  /// The interval in the first trace's header, which may be 0 or contradict the file's.
  int first_trace_interval_us = 0;
  bool correlated = false;
  SweepFields sweep;
  /// SEG-Y: everything before the first trace.
  Bytes preamble;
  /// npy: the array has one axis.
  bool one_dimensional = false;
  /// npy: the array is stored column by column.
  bool column_major = false;
};

/// Each reads a file's headers, and settles its encoding and framing.
FileDescription describe_segy(ByteInput& input, const ReadOptions& options, const Warn& warn);
FileDescription describe_su(ByteInput& input, const ReadOptions& options);
FileDescription describe_npy(ByteInput& input, const ReadOptions& options);

/// Whether two intervals agree, given that a 16-bit field holds only whole microseconds.
bool is_same_interval(double first_us, double second_us);

}  // namespace lagwise::io
