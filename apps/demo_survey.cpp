#include "demo_survey.hpp"

#include <cmath>
#include <random>

namespace lagwise::app::survey {
namespace {

constexpr Index kChannelSpacingMetres = 40;

// The source stands in the middle of the spread.
Index offset_metres(Index channel) {
  return (2 * channel - (kChannels - 1)) * kChannelSpacingMetres / 2;
}

}  // namespace

Index Reflector::arrival(Index channel) const {
  const double seconds =
      std::hypot(zero_offset_seconds, offset_metres(channel) / metres_per_second);
  return std::llround(seconds * 1e6 / kIntervalUs);
}

void write_records(const io::WriteOptions& file, const std::string& title, const io::Warn& warn) {
  const std::vector<double> sweep = synthesise(kSweep, kIntervalUs);
  const Index samples = std::ssize(sweep) + kListenSamples - 1;
  io::TraceWriter writer(file,
                         {.samples = samples,
                          .traces = kShots * kChannels,
                          .interval_us = kIntervalUs,
                          .correlation = io::kUncorrelated,
                          .sweep = header_fields(kSweep),
                          .comments = {title}},
                         warn);
  std::mt19937 random;
  std::normal_distribution<float> noise(0, kNoiseRms);
  io::TraceBatch<float> batch;
  io::EncodedTraces encoded;
  for (Index shot = 0; shot < kShots; ++shot) {
    batch.reset_with_new_headers(shot * kChannels, kChannels, samples, std::endian::native);
    for (Index channel = 0; channel < kChannels; ++channel) {
      const io::HeaderEditor header = batch.header(channel);
      header.set(io::trace_field::kShot, shot + 1);
      header.set(io::trace_field::kChannel, channel + 1);
      header.set(io::trace_field::kOffset, offset_metres(channel));
      const std::span<float> trace = batch.trace(channel);
      for (float& sample : trace) sample = noise(random);
      for (const Reflector& reflector : kReflectors) {
        const std::span<float> echo = trace.subspan(reflector.arrival(channel));
        for (Index i = 0; i < std::ssize(sweep); ++i) echo[i] += reflector.strength * sweep[i];
      }
    }
    writer.encode(batch, encoded);
    writer.append(encoded);
  }
  writer.finish();
}

}  // namespace lagwise::app::survey
