#pragma once

#include <any>
#include <optional>

#include "formats/trace_writer.hpp"

namespace lagwise::formats {

/// Turns traces into the bytes of one format. TraceWriter does the rest. Any threads may call it.
class Encoder {
 public:
  /// Whether the start of the file holds the number of traces, and whether it may be left blank.
  enum class Count { absent, optional, needed };

  virtual ~Encoder() = default;

  virtual bool keeps_float64() const { return false; }
  virtual bool keeps_times() const { return false; }
  virtual Count count() const { return Count::absent; }

  /// What comes before the first trace. Its size must not depend on `traces`.
  virtual Bytes start(std::optional<Index> /*traces*/) const { return {}; }
  /// The bytes that a trace takes, given those of its original header.
  virtual Index trace_bytes(Index samples, Index header_size) const = 0;
  /// Encodes one row into exactly that many bytes. It may set a warning.
  virtual void encode(const TracesToWrite& traces, Index row, std::span<std::byte> stored,
                      std::string& warning) const = 0;
  /// What comes after the last trace, given the source's trailer.
  virtual Bytes end(const std::any& /*trailer*/) const { return {}; }
};

/// For a format whose traces have one length: throws unless `traces` have that of the first.
void require_one_length(std::string_view format, Index first_samples, const TracesToWrite& traces);

}  // namespace lagwise::formats
