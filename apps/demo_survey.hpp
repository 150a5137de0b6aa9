// A synthetic vibroseis survey over flat reflectors.
#pragma once

#include <array>
#include <string>

#include "seismic/sweep.hpp"

namespace lagwise::app::survey {

struct Reflector {
  double zero_offset_seconds;
  double metres_per_second;
  double strength;

  /// The sample at which its echo starts on a channel.
  Index arrival(Index channel) const;
};

inline constexpr Index kShots = 10;
inline constexpr Index kChannels = 72;
inline constexpr double kIntervalUs = 2000;
inline constexpr Index kListenSamples = 1001;
inline constexpr double kNoiseRms = 1;
inline constexpr seismic::Sweep kSweep{.from_hz = 8,
                                       .to_hz = 90,
                                       .seconds = 8,
                                       .start_taper_seconds = 0.25,
                                       .end_taper_seconds = 0.25};
inline constexpr std::array<Reflector, 3> kReflectors{
    {{0.3, 1700, 0.8}, {0.8, 1900, -0.6}, {1.4, 2100, 0.5}}};

/// Writes the uncorrelated records: a copy of the sweep for each reflector, under noise.
void write_records(const io::WriteOptions& file, const std::string& title, const io::Warn& warn);

}  // namespace lagwise::app::survey
