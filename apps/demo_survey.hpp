// A synthetic vibroseis survey on land: a split spread over flat layers.
#pragma once

#include <array>
#include <string>

#include "formats/format.hpp"
#include "survey/sweep.hpp"

namespace lagwise::app::demo {

struct Reflector {
  double zero_offset_seconds;
  double metres_per_second;
  double strength;

  /// The sample at which its echo starts on a channel.
  Index arrival(Index channel) const;
  /// Whether the channel works, and no other strong wave crosses the echo there.
  bool is_clear(Index channel) const;
};

inline constexpr Index kShots = 4;
inline constexpr Index kChannels = 200;
inline constexpr double kIntervalUs = 2000;
inline constexpr Index kListenSamples = 1001;
inline constexpr survey::Sweep kSweep{
    .from_hz = 8, .to_hz = 72, .seconds = 8, .start_taper_seconds = 0.4, .end_taper_seconds = 0.4};
/// The strong ones, which the demo looks for. Weaker ones lie between them.
inline constexpr std::array<Reflector, 3> kReflectors{
    {{0.5, 2200, 0.8}, {1.0, 2550, -0.7}, {1.56, 2950, 0.6}}};

/// Writes the uncorrelated records: first breaks, reflections and ground roll, under noise. One
/// channel is dead, and one picks up a power line.
void write_records(const formats::WriteOptions& file, const std::string& title,
                   const formats::Warn& warn);

}  // namespace lagwise::app::demo
