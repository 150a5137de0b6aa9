#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "formats/segd/trace_header.hpp"

namespace lagwise::formats::segd {

/// Consecutive traces of one record that are laid out alike.
struct TraceGroup {
  std::shared_ptr<const Record> record;
  Index first = 0;
  Index traces = 0;
  Index offset = 0;
  Index header_bytes = 0;
  Index samples = 0;
  /// From one trace to the next.
  Index stride = 0;
  /// Set if some of their headers were not looked at: each must then prove to be of this set.
  const ChannelSet* assumed_set = nullptr;

  Index end() const { return first + traces; }
  Index offset_of(Index trace) const { return offset + (trace - first) * stride; }
};

/// Walks through the labels, records, traces and trailers of a file.
class TraceFinder {
 public:
  /// With `skips`, a set whose second and last headers are in their places is taken as a whole.
  TraceFinder(ByteInput& input, bool skips) : input_(input), skips_(skips) {}

  /// The next trace or set. Nothing at the end. Throws Damage.
  std::optional<TraceGroup> next();
  /// Where the first byte is that has not been accounted for.
  Index position() const { return position_; }

 private:
  bool enter_record();
  void leave_record();
  bool pass_label();
  void pass_padding(Index end);
  TraceHeader header_at(Index offset);
  bool continues(const TraceGroup& group, const ChannelSet* set, Index offset);
  Index unstated_samples(const ChannelSet& set, Index header_bytes);
  [[noreturn]] void refuse_trace(const std::string& problem) const;

  ByteInput& input_;
  bool skips_;
  Index position_ = 0;
  Index traces_ = 0;
  /// What a label says that records are padded to a multiple of.
  Index block_bytes_ = 1;

  /// The last that was found.
  TraceGroup group_;
  /// For each set of its record: the traces to come, and their length once that is known.
  std::vector<Index> remaining_;
  std::vector<Index> samples_;
};

/// Whether a storage unit label starts here.
bool starts_label(ByteInput& input, Index offset);

}  // namespace lagwise::formats::segd
