// The headers that come before the traces of a SEG-D record.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "formats/byte_input.hpp"
#include "formats/recorders/fields.hpp"
#include "formats/recorders/packed_samples.hpp"

namespace lagwise::formats::segd {

inline constexpr Index kBlockBytes = 32;

/// What keeps the rest of a file from being read. The source adds the file's name and advice.
struct Damage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Whose own fields the headers hold.
enum class Vendor { none, sercel, fairfield, smartsolo };

/// What the traces of a record are.
enum class Gather {
  shot,        ///< The receivers of one shot.
  receiver,    ///< The shots of one receiver.
  continuous,  ///< Slices of time.
};

struct ChannelSet {
  /// Its scan type and number, from `set_key`.
  int key = 0;
  Index channels = 0;
  /// The trace identification code of its channel type.
  int code = 0;
  int stack = 0;
  /// To millivolts.
  double factor = 1;
  double interval_us = 0;
  /// From time zero to the first sample, and from there to the set's end.
  double start_us = 0;
  double length_us = 0;
  /// Only revision 3 states it here.
  Index samples = 0;
};

struct Record {
  Index offset = 0;
  /// Of its first trace: where it is, and its number in the file.
  Index traces_offset = 0;
  Index first_trace = 0;
  Index traces = 0;
  Index trailer_blocks = 0;
  /// With any padding. 0 is unstated.
  Index bytes = 0;

  int revision = 0;
  int minor_revision = 0;
  int format_code = 0;
  int maker = 0;
  Vendor vendor = Vendor::none;
  Gather gather = Gather::shot;
  PackedSamples stored;
  /// Those that have channels, in the order of their keys.
  std::vector<ChannelSet> sets;

  std::int32_t number = 0;
  /// The recorder's or the node's.
  Index serial_number = 0;
  std::optional<Time> time_zero;
  /// In revision 3: stamps count from an unknown moment; traces have times of their own.
  bool has_relative_times = false;
  bool is_extended_recording = false;
  Station source;
  SweepFields sweep;
  int fold = 0;
  std::optional<bool> correlated;

  /// Null if it has none with that key.
  const ChannelSet* find_set(int key) const;
};

/// The value of the lowest `digits` nibbles as binary-coded decimal. -1 if one is no digit.
constexpr Index decimal(Index nibbles, int digits) {
  Index value = 0;
  for (int shift = 4 * (digits - 1); shift >= 0; shift -= 4) {
    const Index digit = nibbles >> shift & 15;
    if (digit > 9) return -1;
    value = 10 * value + digit;
  }
  return value;
}

/// A decimal field, or `extended` if its nibbles are all F.
inline Index decimal_or(Fields block, Index position, int width, Index extended) {
  const Index nibbles = block.number(position, width);
  return nibbles == (Index{1} << 8 * width) - 1 ? extended : decimal(nibbles, 2 * width);
}

constexpr int set_key(Index scan_type, Index set) {
  return scan_type < 0 || set < 0 ? -1 : static_cast<int>(scan_type << 16 | set);
}

/// Takes the line, point and index from a block that describes a source.
void read_source_point(Fields block, Station& source);
/// Whether a block of revision 3 is one of those.
bool is_source_block(Fields block);
/// Takes the coordinates from a block of revision 3, if it has any and the station has none.
void read_position(Fields block, Station& station);

/// Whether a general header starts here, though the file may end before the record does.
bool starts_record(ByteInput& input, Index offset);
/// Throws Damage.
Record read_record(ByteInput& input, Index offset);

/// A line for the text header.
std::string describe(const Record& record);

}  // namespace lagwise::formats::segd
