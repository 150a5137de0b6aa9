#include "demo_survey.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "formats/trace_writer.hpp"

namespace lagwise::app::demo {
namespace {

using std::numbers::pi;

constexpr Index kChannelSpacingMetres = 12;
constexpr Index kDeadChannel = 41;
constexpr Index kHummingChannel = 166;
constexpr double kNoiseRms = 1;
constexpr double kHumHz = 50;

constexpr std::array<Reflector, 12> kWeakReflectors{{{0.28, 1950, 0.25},
                                                     {0.39, 2080, -0.22},
                                                     {0.62, 2290, -0.25},
                                                     {0.71, 2350, 0.2},
                                                     {0.76, 2390, -0.14},
                                                     {0.87, 2460, 0.22},
                                                     {1.13, 2640, 0.2},
                                                     {1.22, 2710, -0.16},
                                                     {1.38, 2820, 0.18},
                                                     {1.43, 2860, -0.12},
                                                     {1.7, 3050, -0.15},
                                                     {1.84, 3150, 0.14}}};

/// Ground roll disperses: each low part of the sweep travels at its own speed.
struct RollBand {
  double from_hz;
  double to_hz;
  double metres_per_second;
};
constexpr std::array<RollBand, 3> kGroundRoll{{{8, 19, 520}, {11, 23, 450}, {15, 28, 390}}};

// The source stands in the middle of the spread.
Index offset_metres(Index channel) {
  return (2 * channel - (kChannels - 1)) * kChannelSpacingMetres / 2;
}

// The weathered layer under the receivers varies, which delays every wave by a few milliseconds.
Index sample_at(double seconds, Index channel) {
  const double weathering =
      0.006 + 0.003 * std::sin(channel / 9.0) + 0.002 * std::sin(channel / 3.7);
  return std::llround((seconds + weathering) * 1e6 / kIntervalUs);
}

// The direct wave near the source, and the refraction beyond.
Index first_break(Index channel) {
  const double metres = std::abs(offset_metres(channel));
  return sample_at(std::min(metres / 1100, 0.09 + metres / 2400), channel);
}

Index roll_arrival(const RollBand& band, Index channel) {
  return sample_at(std::abs(offset_metres(channel)) / band.metres_per_second, channel);
}

double spreading(Index channel) {
  return 1 / std::sqrt(1 + std::abs(offset_metres(channel)) / 100.0);
}

// The band of a linear sweep is a stretch of its time, which a Hann window picks out.
std::vector<double> band_of(std::vector<double> sweep, const RollBand& band) {
  for (Index i = 0; i < std::ssize(sweep); ++i) {
    const double hertz = std::lerp(kSweep.from_hz, kSweep.to_hz, i / (std::ssize(sweep) - 1.0));
    const double share = std::clamp((hertz - band.from_hz) / (band.to_hz - band.from_hz), 0.0, 1.0);
    sweep[i] *= (1 - std::cos(2 * pi * share)) / 2;
  }
  return sweep;
}

// Plain sums, so that the survey owes nothing to the code that it checks.
std::vector<double> record_without_noise(const std::vector<double>& sweep, Index channel,
                                         Index samples) {
  std::vector<double> trace(samples);
  const auto add = [&](const std::vector<double>& wave, Index start, double strength) {
    for (Index i = 0; i < std::min(std::ssize(wave), samples - start); ++i) {
      trace[start + i] += strength * wave[i];
    }
  };
  add(sweep, first_break(channel), 3 * spreading(channel));
  for (const Reflector& strong : kReflectors) add(sweep, strong.arrival(channel), strong.strength);
  for (const Reflector& weak : kWeakReflectors) add(sweep, weak.arrival(channel), weak.strength);
  for (const RollBand& band : kGroundRoll) {
    add(band_of(sweep, band), roll_arrival(band, channel), 14 * spreading(channel));
  }
  for (Index i = 0; channel == kHummingChannel && i < samples; ++i) {
    trace[i] += 40 * std::sin(2 * pi * kHumHz * i * kIntervalUs / 1e6);
  }
  return trace;
}

}  // namespace

Index Reflector::arrival(Index channel) const {
  return sample_at(std::hypot(zero_offset_seconds, offset_metres(channel) / metres_per_second),
                   channel);
}

bool Reflector::is_clear(Index channel) const {
  // In samples: how far each wavelet stays strong after correlation.
  constexpr Index kFirstBreakReach = 50;
  constexpr Index kRollReach = 90;
  const auto crosses = [&](const RollBand& band) {
    return std::abs(arrival(channel) - roll_arrival(band, channel)) < kRollReach;
  };
  return channel != kDeadChannel && channel != kHummingChannel &&
         arrival(channel) - first_break(channel) >= kFirstBreakReach &&
         std::ranges::none_of(kGroundRoll, crosses);
}

void write_records(const formats::WriteOptions& file, const std::string& title,
                   const formats::Warn& warn) {
  const std::vector<double> sweep = synthesise(kSweep, kIntervalUs);
  const Index samples = std::ssize(sweep) + kListenSamples - 1;
  formats::TraceWriter writer(file,
                              {.samples = samples,
                               .traces = kShots * kChannels,
                               .interval_us = kIntervalUs,
                               .correlated = false,
                               .sweep = header_fields(kSweep),
                               .history = {title}},
                              warn);
  // The layers are flat, so the shots differ only in their noise.
  std::vector<std::vector<double>> clean(kChannels);
  for (Index channel = 0; channel < kChannels; ++channel) {
    clean[channel] = record_without_noise(sweep, channel, samples);
  }
  std::mt19937 random;
  std::normal_distribution<float> noise(0, kNoiseRms);
  std::vector<formats::TraceInfo> infos(kChannels);
  std::vector<float> record(kChannels * samples);
  formats::EncodedTraces encoded;
  for (int shot = 1; shot <= kShots; ++shot) {
    for (int channel = 0; channel < kChannels; ++channel) {
      const bool is_dead = channel == kDeadChannel;
      infos[channel] = {
          .record = shot,
          .channel = channel + 1,
          .code = static_cast<int>(is_dead ? formats::Role::dead : formats::Role::seismic),
          .offset = static_cast<double>(offset_metres(channel)),
          .sweep = header_fields(kSweep),
          .correlated = false};
      std::ranges::transform(clean[channel], &record[channel * samples],
                             [&](double sample) { return is_dead ? 0 : sample + noise(random); });
    }
    std::vector<Index> positions(kChannels);
    std::iota(positions.begin(), positions.end(), writer.traces_written());
    writer.encode(
        {.infos = infos, .samples = std::span<const float>(record), .positions = positions},
        encoded);
    writer.append(encoded);
  }
  writer.finish();
}

}  // namespace lagwise::app::demo
