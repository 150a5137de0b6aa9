#pragma once

#include <climits>
#include <optional>
#include <string>
#include <vector>

#include "formats/trace_info.hpp"

namespace lagwise::survey {

/// The signal that traces are correlated with, or another recording of the sweep.
struct Pilot {
  enum class Origin {
    typed,     ///< Synthesised from the user's numbers, which `sweep` holds.
    file,      ///< From a file of pilots.
    recorded,  ///< One of its shot's own traces.
  };

  /// For a channel number that says nothing of a place in the shot.
  static constexpr int kNoChannel = INT_MIN;

  /// What messages call it.
  std::string name;
  Origin origin = Origin::file;
  std::vector<double> samples;
  std::optional<double> interval_us;
  /// The time of its first sample.
  double delay_ms = 0;
  /// By its own headers.
  formats::SweepFields sweep;
  /// The trace identification code and the channel that it came with.
  int code = 0;
  int channel = 0;

  formats::Role role() const { return formats::TraceInfo{.code = code}.role(); }
};

}  // namespace lagwise::survey
