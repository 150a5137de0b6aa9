// What trace headers tell of where a record starts and ends, in formats that do not state it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "formats/trace_info.hpp"

namespace lagwise::survey {

/// Channels may be numbered anew in each receiver line or component of a shot, whereas a sweep that
/// is repeated has the same sensors.
bool is_other_sensor_of_shot(const formats::TraceInfo& one, const formats::TraceInfo& other);

/// Consecutive traces under one record number.
struct ChannelRun {
  void add(const formats::TraceInfo& next);
  /// Whether the channel numbers start again with `next`.
  bool starts_again(const formats::TraceInfo& next) const;
  /// Whether `next`, the first trace of another file, belongs to the same record.
  bool goes_on_in_next_file(const formats::TraceInfo& next) const;

  formats::TraceInfo first;
  formats::TraceInfo last;
  Index traces = 0;
  /// Each channel number is above the one before.
  bool rises = true;
};

/// The sensors of one record. None should come twice.
class SensorCount {
 public:
  void clear();
  void add(const formats::TraceInfo& trace);
  Index count() const { return std::ssize(sensors_); }
  /// The traces whose sensor came before, and those without a channel if there are over two. None
  /// if all have one channel number, which says nothing.
  Index repeats();
  bool last_repeats() const;
  /// Whether a trace of this receiver and component came before, on whatever channel.
  bool has_receiver(const formats::TraceInfo& trace) const;

 private:
  std::vector<std::size_t> sensors_;    // as hashes
  std::vector<std::size_t> receivers_;  // likewise, without their channels
  std::int32_t first_channel_ = 0;
  bool varies_ = false;
};

}  // namespace lagwise::survey
