// What a file's header says about where its traces lie, and the checks of that against the traces.
#pragma once

#include <optional>

#include "formats/segy/header_fields.hpp"
#include "formats/stored_samples.hpp"

namespace lagwise::formats::segy {

/// How far a pipe is read ahead to settle what its headers leave open.
inline constexpr Index kLookAheadBytes = 32 << 20;

struct TraceSize {
  Index header_bytes = kTraceHeaderBytes;
  Index samples = 0;

  bool operator==(const TraceSize&) const = default;
};

/// The length and the interval that a trace header states. Stray samples do not repeat them, so
/// they tell a header from other bytes.
struct HeaderMark {
  int samples = 0;
  int interval_us = 0;

  static HeaderMark of(const HeaderReader& header) {
    return {header.get(trace_field::kSamples), header.get(trace_field::kInterval)};
  }
  bool is_complete() const { return samples != 0 && interval_us != 0; }
  /// Both state a length, and they share the interval or, if that is blank, the length.
  bool resembles(const HeaderMark& other) const {
    return samples != 0 && other.samples != 0 && interval_us == other.interval_us &&
           (interval_us != 0 || samples == other.samples);
  }
  /// It states both, and neither is the first header's.
  bool contradicts(const HeaderMark& first) const {
    return is_complete() && samples != first.samples && interval_us != first.interval_us;
  }
  bool operator==(const HeaderMark&) const = default;
};

struct Framing {
  enum class Lengths {
    given,      ///< Every trace has the usual size, by the user's word or after a check.
    fixed,      ///< So says the file's header.
    chained,    ///< Each trace's header gives its size.
    undecided,  ///< The usual size, until a trace's header disagrees.
  };

  Index first_offset = 0;
  TraceSize usual;
  Lengths lengths = Lengths::fixed;
  SampleEncoding encoding;
  HeaderLayout layout;
  std::optional<Index> declared_traces;
  Index trailer_bytes = 0;
  /// The trailer is whatever follows the declared traces.
  bool open_ended_trailer = false;

  Index bytes(const TraceSize& size) const {
    return size.header_bytes + size.samples * cpu::bytes_of(encoding.type);
  }

  /// What the header at `offset` says. It has 0 samples if it is blank or cut short.
  TraceSize stated_size(ByteInput& input, Index offset) const;
  /// Zeros if there is no whole header.
  HeaderMark mark_at(ByteInput& input, Index offset) const;
  /// The first place in the range, in step or not, at which a header with that mark starts.
  std::optional<Index> find_header(ByteInput& input, const HeaderMark& mark,
                                   detail::IndexRange offsets) const;
  /// Whether a trace header is evident at `offset`: one like it follows, or the file ends, just
  /// where the usual size or its own says.
  bool starts_chain(ByteInput& input, Index offset) const;
};

}  // namespace lagwise::formats::segy
