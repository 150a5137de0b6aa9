// All that the layers above the formats know of a trace.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "lagwise/shape.hpp"

namespace lagwise::formats {

using Bytes = std::vector<std::byte>;

/// UTC.
using Time = std::chrono::sys_time<std::chrono::nanoseconds>;

/// The most samples in a trace, a pilot or a window of lags.
inline constexpr Index kMostSamples = Index{1} << 30;

/// What a trace holds. The values are trace identification codes, which every format maps to.
enum class Role {
  seismic = 1,
  dead = 2,
  time_break = 4,
  uphole = 5,
  sweep = 6,
  timing = 7,
  water_break = 8,
  other = 9,
  reaction_mass = 18,
  baseplate = 19,
  ground_force = 20,
  reference = 21,
};

/// A source point or a receiver. 0 is unknown.
struct Station {
  double line = 0;
  double point = 0;
  int index = 0;
  /// With their scalars applied.
  double x = 0;
  double y = 0;
  double elevation = 0;

  bool has_number() const { return line != 0 || point != 0; }
  bool has_coordinates() const { return x != 0 || y != 0; }
  bool operator==(const Station&) const = default;
};

/// A sweep as headers record it. 0 is unknown.
struct SweepFields {
  int start_hz = 0;
  int end_hz = 0;
  int length_ms = 0;
  /// 1 linear, 2 parabolic, 3 exponential, 4 other.
  int law = 0;
  int start_taper_ms = 0;
  int end_taper_ms = 0;
  /// 1 linear, 2 cosine squared, 3 other.
  int taper_shape = 0;

  bool operator==(const SweepFields&) const = default;
};

struct TraceInfo {
  /// The field record (FFID), and the trace's number within it. 0 is unknown.
  std::int32_t record = 0;
  std::int32_t channel = 0;
  /// Only from a source that `states_records`: it is the first trace of one.
  bool starts_record = false;
  /// The trace identification code. For a sensor it also tells the component.
  int code = static_cast<int>(Role::seismic);
  Station source;
  Station receiver;
  double offset = 0;

  /// Its time zero. The first sample follows by `delay_ms`.
  std::optional<Time> start;
  /// By the trace's own header. 0 is unknown.
  double interval_us = 0;
  /// From time zero to its first sample.
  double delay_ms = 0;

  SweepFields sweep;
  /// Which of a file's pilots its shot used, counted from 1. 0 is unstated.
  int pilot = 0;
  /// The traces that were summed into it. 0 is unstated, and counts as 1.
  int fold = 0;
  /// Nothing if its header does not say.
  std::optional<bool> correlated;

  /// The code without the mark of an interpolated trace.
  int plain_code() const { return code >= kInterpolated ? code - kInterpolated : code; }
  Role role() const {
    const int plain = plain_code();
    if (plain == 0 || (plain >= 11 && plain <= 17) || (plain >= 39 && plain <= 41)) {
      return Role::seismic;
    }
    if (plain == 3) return Role::dead;
    const bool has_own_role = (plain >= 1 && plain <= 8) || (plain >= 18 && plain <= 21);
    return has_own_role ? static_cast<Role>(plain) : Role::other;
  }
  bool is_dead() const { return role() == Role::dead; }
  bool is_auxiliary() const { return role() != Role::seismic && !is_dead(); }
  /// It is marked as a recording of the sweep.
  bool is_reference() const { return role() == Role::sweep || role() == Role::reference; }

  static constexpr int kInterpolated = 16384;
};

/// A trace's header as its file holds it. Only the formats read it: a writer that knows the layout
/// keeps every byte that the TraceInfo does not contradict.
struct OriginalHeader {
  /// 0 is none. The formats give the other values their meaning.
  int layout = 0;
  Bytes bytes;
};

}  // namespace lagwise::formats
