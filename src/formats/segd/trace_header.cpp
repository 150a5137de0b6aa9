#include "formats/segd/trace_header.hpp"

#include <cmath>

#include "formats/recorders/clock.hpp"
#include "formats/recorders/recorder_source.hpp"
#include "formats/segd/vendors.hpp"

namespace lagwise::formats::segd {
namespace {

Station receiver_of(Fields extension) {
  const auto number = [&](Index position, Index extended_position) {
    const Index whole = extension.signed_number(position, 3);
    return whole != -1 ? static_cast<double>(whole)
                       : extension.signed_number(extended_position, 5) / 65536.0;
  };
  Station receiver{.line = number(1, 11), .point = number(4, 16), .index = extension.byte(7)};
  // A node that was never told its place has ones in the extended fields too.
  if (receiver.line == -1 && receiver.point == -1) receiver.line = receiver.point = 0;
  return receiver;
}

}  // namespace

int TraceHeader::sensor_code() const {
  // A hydrophone, then geophones and accelerometers. The fourth of each is another horizontal.
  constexpr int kPlain = code_of(Role::seismic);
  constexpr int kCodes[] = {kPlain, kPressure, kVertical, kInline,   kCrossline,
                            kPlain, kVertical, kInline,   kCrossline};
  const int sensor = extension(1).byte(21);
  return sensor < std::ssize(kCodes) ? kCodes[sensor] : kPlain;
}

std::optional<Time> TraceHeader::stamp() const {
  if (record_.revision < 3 || record_.has_relative_times) return std::nullopt;
  for (Index i = 2; i <= extensions(); ++i) {
    if (extension(i).byte(32) == 0x42) return time_of_gps_us(extension(i).signed_number(1, 8));
  }
  return std::nullopt;
}

TraceInfo TraceHeader::info(const ChannelSet& set, Index channel) const {
  TraceInfo info{.record = record_.number,
                 .channel = static_cast<std::int32_t>(channel),
                 .starts_record = channel == 1,
                 .code = set.code,
                 .source = record_.source,
                 .receiver = receiver_of(extension(1)),
                 .interval_us = set.interval_us,
                 .delay_ms = set.start_us / 1000,
                 .sweep = record_.sweep,
                 .fold = std::max(record_.fold, set.stack),
                 .correlated = record_.correlated};
  if (set.code == code_of(Role::seismic)) {
    const int edit = fields_.byte(12);
    info.code = edit == 1 || edit == 2 ? code_of(Role::dead) : sensor_code();
  }
  if (record_.gather == Gather::receiver) {
    // Each trace is of another shot.
    info.starts_record = true;
    const Index number = decimal_or(fields_, 1, 2, fields_.number(18, 3));
    if (number > 0) info.record = static_cast<std::int32_t>(number);
  }
  info.start = stamp();
  if (!info.start) info.start = record_.time_zero;

  // Positions are the receiver's, until a block turns to the source.
  Station* station = &info.receiver;
  for (Index i = 2; record_.revision >= 3 && i <= extensions(); ++i) {
    if (is_source_block(extension(i))) {
      station = &info.source;
      read_source_point(extension(i), info.source);
    }
    read_position(extension(i), *station);
  }
  apply_vendor_extensions(record_, *this, info);
  if (info.source.has_coordinates() && info.receiver.has_coordinates()) {
    info.offset = std::hypot(info.receiver.x - info.source.x, info.receiver.y - info.source.y);
  }
  return info;
}

}  // namespace lagwise::formats::segd
