#pragma once

#include "formats/segd/record.hpp"

namespace lagwise::formats::segd {

/// The 20 bytes before a trace, and their extensions.
class TraceHeader {
 public:
  static constexpr Index kBytes = 20;
  /// These tell its set and its size.
  static constexpr Index kLeadingBytes = kBytes + kBlockBytes;

  /// `bytes` may go on past the header, or end after its leading bytes.
  TraceHeader(const Record& record, std::span<const std::byte> bytes)
      : record_(record), fields_(bytes) {}

  /// Null if its record has no such set.
  const ChannelSet* set() const {
    return record_.find_set(
        set_key(decimal(fields_.byte(3), 2), decimal_or(fields_, 4, 1, fields_.number(16, 2))));
  }
  Index extensions() const { return fields_.byte(10); }
  Index bytes() const { return kBytes + kBlockBytes * extensions(); }
  /// Counted from 1. It is empty if there are not that many.
  Fields extension(Index number) const {
    return number > extensions()
               ? Fields()
               : fields_.part(kBytes + kBlockBytes * (number - 1) + 1, kBlockBytes);
  }
  /// 0 is unstated.
  Index samples() const {
    return record_.revision >= 3 ? extension(1).number(25, 4) : extension(1).number(8, 3);
  }
  /// Whether it agrees with a trace of that layout.
  bool has_layout(Index header_bytes, Index trace_samples) const {
    return bytes() == header_bytes && (samples() == trace_samples || samples() == 0);
  }

  /// The trace identification code of its sensor, even if this trace is dead.
  int sensor_code() const;
  /// The time that a trace of revision 3 has of its own.
  std::optional<Time> stamp() const;
  /// `channel` is its place in the record, from 1.
  TraceInfo info(const ChannelSet& set, Index channel) const;

 private:
  const Record& record_;
  Fields fields_;
};

}  // namespace lagwise::formats::segd
