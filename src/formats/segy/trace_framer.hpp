#pragma once

#include <optional>
#include <string>

#include "formats/damage.hpp"
#include "formats/segy/framing.hpp"

namespace lagwise::formats::segy {

/// Steps from trace to trace. A copy looks ahead without moving the original.
///
/// While the trace headers agree with the file's header, both readings are the same, so the choice
/// between them waits for the first that disagrees. A sound file is thus read only once.
class TraceFramer {
 public:
  TraceFramer(ByteInput& input, const Framing& framing, const DamagedEnd& damage);

  /// The size of the trace at `offset()`. Nothing if no whole trace is there.
  std::optional<TraceSize> current();
  /// Passes that trace, and any like it up to `most` that can be passed without a look.
  Index advance(const TraceSize& size, Index most = 1);
  /// Once `current` gives nothing: reports any damage, and returns the trailer.
  Bytes finish();
  /// Reports at once what a file's size shows to be wrong with its end, unless it is salvaged.
  void check_size() const;

  /// Whether any trace can be reached without reading those before it.
  bool has_one_size() const;
  /// For a file whose traces all have that size. No header is then read to find a trace.
  void assume_one_size(const TraceSize& size);

  const Framing& framing() const { return framing_; }
  Index offset() const { return offset_; }
  Index traces_passed() const { return traces_passed_; }

 private:
  /// How many of `count` bytes from `offset` exist before the trailer.
  Index data_bytes(Index offset, Index count) const;
  bool is_past_declared_traces(Index traces) const;
  TraceSize expected_size();
  bool chain_holds() const;
  bool leads_to_header(const TraceSize& size) const;
  void settle_lengths();
  bool is_header(Index offset) const;
  bool has_salvaged_all() const;
  bool is_first_size_plausible(Index bytes) const;
  void check_in_step(Index bytes);
  std::string fault_at_end();

  ByteInput* input_;
  const DamagedEnd* damage_;
  Framing framing_;
  HeaderMark first_mark_;
  Index offset_;
  Index traces_passed_ = 0;
  /// In salvage: where a header has been seen, beyond traces whose own are blank.
  Index next_header_ = 0;
};

}  // namespace lagwise::formats::segy
