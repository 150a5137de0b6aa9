#include "formats/segd/record.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "formats/recorders/clock.hpp"
#include "formats/recorders/recorder_source.hpp"
#include "formats/segd/vendors.hpp"

namespace lagwise::formats::segd {
namespace {

constexpr Index kMostDescriptors = 65535;

std::optional<PackedSamples> stored_as(Index code) {
  using enum cpu::SampleType;
  using enum Packing;
  if (code / 100 != 80 && code / 100 != 90) return std::nullopt;
  const std::endian order = code / 100 == 80 ? std::endian::big : std::endian::little;
  if (code % 100 == 36) return PackedSamples{"int24", {int24, order}};
  if (code % 100 == 38) return PackedSamples{"int32", {int32, order}};
  if (code % 100 == 58) return PackedSamples{"ieee", {float32, order}};
  if (code % 100 == 80) return PackedSamples{"ieee64", {float64, order}};
  if (code == 8048) return PackedSamples{"ibm", {ibm32, order}};
  if (code == 8015) return PackedSamples{"binary20", {int16, order}, segd_binary};
  if (code == 8022) return PackedSamples{"quaternary8", {int8, order}, quaternary_8};
  if (code == 8024) return PackedSamples{"quaternary16", {int16, order}, quaternary_16};
  if (code == 8042) return PackedSamples{"hexadecimal8", {int8, order}, hexadecimal_8};
  if (code == 8044) return PackedSamples{"hexadecimal16", {int16, order}, hexadecimal_16};
  return std::nullopt;
}

bool is_multiplexed(Index code) { return code > 0 && code < 100 && stored_as(8000 + code); }

std::optional<Time> clock_of(Fields first) {
  const auto two_digits = [&](Index position) { return decimal(first.byte(position), 2); };
  const Index year = two_digits(11);
  if (year < 0) return std::nullopt;
  return time_of_day_in_year(year + (year < 70 ? 2000 : 1900), decimal(first.number(12, 2), 3),
                             two_digits(14), two_digits(15), two_digits(16));
}

/// `type` is as in revision 3, where the older types are multiples of 16.
int code_of_channel_type(int type) {
  using enum Role;
  if (type == 0x98 || type == 0xB0) return code_of(sweep);
  if (type == 0x96 || type == 0xB1 || type == 0xB3) return code_of(reference);
  if (type == 0x95) return code_of(baseplate);
  if (type == 0x99) return code_of(reaction_mass);
  constexpr Role kRoles[] = {other, seismic, time_break, uphole, water_break, timing};
  return code_of(type >> 4 < std::ssize(kRoles) ? kRoles[type >> 4] : other);
}

/// Reads one record's headers in their order.
class RecordReader {
 public:
  RecordReader(ByteInput& input, Index offset) : input_(input), position_(offset) {
    record_.offset = offset;
  }

  Record read() {
    read_general_header();
    read_channel_sets();
    const Index extended = count(31, is_third() ? second().number(6, 3) : second().number(6, 2));
    const int external_width = is_fairfield_node(record_) ? 3 : 2;
    const Index external =
        count(32, is_third() ? second().number(28, 3) : second().number(8, external_width));
    const Bytes extended_header = take(extended, "extended header");
    const Bytes external_header = take(external, "external header");
    apply_vendor_headers({first(), Fields(extended_header), Fields(external_header)}, record_);
    for (const ChannelSet& set : record_.sets) {
      if (set.channels < 0) refuse("a channel set's number of channels is not decimal");
      record_.traces += set.channels;
    }
    if (record_.traces > std::numeric_limits<std::int32_t>::max()) {
      refuse(fmt::format("its channel sets claim {} traces", record_.traces));
    }
    record_.traces_offset = std::max(position_, record_.offset + header_bytes_);
    return std::move(record_);
  }

 private:
  bool is_third() const { return record_.revision >= 3; }
  Fields first() const { return Fields(first_); }
  Fields second() const { return Fields(second_); }

  [[noreturn]] void refuse(const std::string& problem) const {
    throw Damage(fmt::format("in the record at offset {}, {}", record_.offset, problem));
  }

  /// Passes over these blocks, and returns as many of their bytes as any field lies in.
  Bytes take(Index blocks, std::string_view what) {
    constexpr Index kMostUsedBytes = 1024;
    const Index bytes = blocks * kBlockBytes;
    if (const Index present = input_.available(position_, bytes); present < bytes) {
      refuse(fmt::format("the file ends within the {} at offset {}, after {} of its {} bytes", what,
                         position_, present, bytes));
    }
    const auto used = input_.peek(position_, std::min(bytes, kMostUsedBytes));
    position_ += bytes;
    return {used.begin(), used.end()};
  }

  Index count(Index position, Index extended) const {
    const Index value = decimal_or(first(), position, 1, extended);
    if (value >= 0) return value;
    refuse(fmt::format("byte {} of the general header is {:02X}, which is not decimal", position,
                       first().byte(position)));
  }

  void read_general_header() {
    first_ = take(1, "general header");
    const Index code = decimal(first().number(3, 2), 4);
    if (!stored_as(code)) {
      refuse(fmt::format(
          "the format code (bytes 3-4) is {:04X}, which is {}", first().number(3, 2),
          is_multiplexed(code) ? "multiplexed SEG-D; demultiplex it first" : "none of SEG-D's"));
    }
    Index further = first().byte(12) >> 4;
    if (further > 0) second_ = take(1, "general header");
    record_.stored = *stored_as(code);
    record_.format_code = static_cast<int>(code);
    record_.revision = second().byte(11);
    record_.minor_revision = second().byte(12);
    if (record_.revision > 3) {
      refuse(fmt::format("the revision is {}.{}, but the last that is known is 3.1",
                         record_.revision, record_.minor_revision));
    }
    record_.number = static_cast<std::int32_t>(
        std::max<Index>(decimal_or(first(), 1, 2, second().number(1, 3)), 0));
    record_.maker = static_cast<int>(decimal(first().byte(17), 2));
    record_.serial_number = std::max<Index>(decimal(first().number(18, 2), 4), 0);
    record_.time_zero = clock_of(first());
    record_.trailer_blocks = second().number(13, is_third() ? 4 : 2);
    // A size that the recorder did not know. The trailer's own blocks then tell it.
    if (record_.trailer_blocks == 0xFFFFFFFF) record_.trailer_blocks = 0;
    if (is_third() && further == 15) further = second().number(23, 2);
    for (Index number = 3; number <= further + 1; ++number) {
      read_further_block(number, Fields(take(1, "general header")));
    }
  }

  void read_further_block(Index number, Fields block) {
    if (!is_third()) {
      if (number == 3) read_source_point(block, record_.source);
    } else if (number == 3) {
      record_.is_extended_recording = block.byte(29) != 0;
      record_.has_relative_times = block.byte(30) != 0;
      const std::optional<Time> stamp = time_of_gps_us(block.signed_number(1, 8));
      if (stamp && !record_.has_relative_times) record_.time_zero = stamp;
      if (block.byte(9) == 0) record_.bytes = block.number(10, 7);
      header_bytes_ = block.number(25, 4);
    } else if (is_source_block(block)) {
      if (++sources_ == 1) read_source_point(block, record_.source);
    } else if (sources_ == 1) {
      read_position(block, record_.source);
    }
  }

  void read_channel_sets() {
    const Index scan_types = count(28, -1);
    const Index sets = count(29, second().number(4, 2));
    const Index skew_blocks = count(30, is_third() ? second().number(9, 2) : -1);
    if (scan_types * sets > kMostDescriptors) {
      refuse(fmt::format("the general header claims {} channel sets, but the limit is {}",
                         scan_types * sets, kMostDescriptors));
    }
    for (Index scan_type = 0; scan_type < scan_types; ++scan_type) {
      for (Index i = 0; i < sets; ++i) {
        const Index offset = position_;
        const Bytes bytes = take(is_third() ? 3 : 1, "channel set descriptor");
        const ChannelSet set = is_third() ? third_set(Fields(bytes)) : older_set(Fields(bytes));
        if (set.channels == 0) continue;
        if (set.key < 0 || !std::isfinite(set.factor)) {
          refuse(fmt::format("the channel set descriptor at offset {} is damaged", offset));
        }
        record_.sets.push_back(set);
      }
      take(skew_blocks, "skew blocks");
    }
    std::ranges::sort(record_.sets, {}, &ChannelSet::key);
    const auto twin = std::ranges::adjacent_find(record_.sets, {}, &ChannelSet::key);
    if (twin != record_.sets.end()) {
      refuse(fmt::format("two channel sets have the number {}", twin->key & 0xFFFF));
    }
  }

  ChannelSet third_set(Fields descriptor) const {
    const Index interval = descriptor.number(24, 3);
    const float factor = descriptor.float32(17);
    const Index start = descriptor.signed_number(5, 4);
    return {.key = set_key(decimal(descriptor.byte(1), 2), descriptor.number(2, 2)),
            .channels = descriptor.number(21, 3),
            .code = code_of_channel_type(descriptor.byte(4)),
            .stack = descriptor.byte(30),
            .factor = factor == 0 ? 1 : factor,
            .interval_us = static_cast<double>(interval > 0 ? interval : second().number(25, 3)),
            .start_us = static_cast<double>(start),
            .length_us = static_cast<double>(descriptor.signed_number(9, 4) - start),
            .samples = descriptor.number(13, 4)};
  }

  ChannelSet older_set(Fields descriptor) const {
    // Revision 0 has no use for byte 7, but Sercel's SN358 and SN368 put MP there.
    const bool is_swapped = is_early_sercel(record_) && descriptor.byte(8) == 0;
    const int quarters = descriptor.byte(is_swapped ? 7 : 8);
    const double power = (quarters & 0x7F) / 4.0 + descriptor.byte(is_swapped ? 8 : 7) / 1024.0;
    const double start_us = 2000.0 * descriptor.number(3, 2);
    const double end_us = 2000.0 * descriptor.number(5, 2);
    return {.key = set_key(decimal(descriptor.byte(1), 2),
                           decimal_or(descriptor, 2, 1, descriptor.number(27, 2))),
            .channels = decimal(descriptor.number(9, 2), 4),
            .code = code_of_channel_type(descriptor.byte(11) & 0xF0),
            .stack = descriptor.byte(30),
            .factor = std::exp2(quarters < 0x80 ? power : -power),
            .interval_us = std::ldexp(62.5 * first().byte(23), -(descriptor.byte(12) >> 4)),
            .start_us = start_us,
            .length_us = (end_us > 0 ? end_us : record_length_us()) - start_us};
  }

  double record_length_us() const {
    const Index tenths = decimal(first().number(26, 2), 3);
    return tenths >= 0 ? 102400.0 * tenths : 1000.0 * second().number(15, 3);
  }

  ByteInput& input_;
  Index position_;
  Record record_;
  Bytes first_;
  Bytes second_;
  Index header_bytes_ = 0;
  int sources_ = 0;
};

}  // namespace

const ChannelSet* Record::find_set(int key) const {
  const auto found = std::ranges::lower_bound(sets, key, {}, &ChannelSet::key);
  return found != sets.end() && found->key == key ? &*found : nullptr;
}

void read_source_point(Fields block, Station& source) {
  source.line = block.signed_number(4, 5) / 65536.0;
  source.point = block.signed_number(9, 5) / 65536.0;
  source.index = block.byte(14);
}

bool is_source_block(Fields block) { return block.byte(32) >= 0x15 && block.byte(32) <= 0x1F; }

void read_position(Fields block, Station& station) {
  const bool is_valid_position =
      (block.byte(32) == 0x51 || block.byte(32) == 0x52) && block.byte(27) == 1;
  if (!is_valid_position || station.has_coordinates()) return;
  // A position comes in two systems, of which one is usually in degrees.
  const double x = block.float64(1);
  const double y = block.float64(9);
  if (std::abs(x) > 360 || std::abs(y) > 360) place(station, x, y, block.float64(17));
}

bool starts_record(ByteInput& input, Index offset) {
  const Fields first(input.peek(offset, kBlockBytes));
  const Index code = decimal(first.number(3, 2), 4);
  if (first.size() < 17 || !(stored_as(code) || is_multiplexed(code))) return false;
  if (decimal_or(first, 1, 2, 0) < 0) return false;
  const bool has_clock = clock_of(first) && decimal(first.byte(17), 2) > 0;
  if (has_clock && !is_multiplexed(code)) return true;
  // The first descriptor is of scan type 1. Only revision 3 can have over 15 blocks before it.
  const bool has_sets = decimal(first.byte(28), 2) > 0 && decimal_or(first, 29, 1, 1) > 0;
  const Index further = first.byte(12) >> 4;
  const Fields header(input.peek(offset, (further + 2) * kBlockBytes));
  const bool has_descriptor = header.byte((further + 1) * kBlockBytes + 1) == 1 ||
                              (further == 15 && header.byte(kBlockBytes + 11) == 3);
  return has_sets && has_descriptor && (has_clock || !is_multiplexed(code));
}

Record read_record(ByteInput& input, Index offset) { return RecordReader(input, offset).read(); }

std::string describe(const Record& record) {
  return fmt::format("SEG-D revision {}.{}, format {}, from {}", record.revision,
                     record.minor_revision, record.format_code, maker_name(record.maker));
}

}  // namespace lagwise::formats::segd
