#include "demo_nodes.hpp"

#include <fmt/format.h>

#include <cmath>
#include <random>

#include "formats/system/output_file.hpp"
#include "formats/text/clock.hpp"
#include "formats/trace_writer.hpp"

namespace lagwise::app::demo {
namespace {

namespace chrono = std::chrono;

constexpr formats::Time kStart = chrono::sys_days(chrono::year(2024) / 3 / 5) + chrono::hours(10);
constexpr Index kPieces = 4;
constexpr chrono::seconds kPiece(10);
// Shots start between samples, on a grid that is this much finer.
constexpr Index kTicks = 8;

Index start_tick(Index shot) {
  return std::llround((1 + shot * kSlipSeconds) * 1e6 / kIntervalUs) * kTicks + shot * 3 % kTicks;
}

}  // namespace

void write_node_records(const formats::WriteOptions& file, const std::string& title,
                        const formats::Warn& warn) {
  const std::vector<double> sweep = synthesise(kSweep, kIntervalUs / kTicks);
  const Index piece_samples = std::llround(kPiece.count() * 1e6 / kIntervalUs);
  const Index samples = kPieces * piece_samples;
  std::mt19937 random;
  std::normal_distribution<float> noise;
  std::vector<float> records(kNodes * samples);
  for (float& sample : records) sample = noise(random);

  std::vector<formats::TraceInfo> infos;
  for (int node = 0; node < kNodes; ++node) {
    for (Index piece = 0; piece < kPieces; ++piece) {
      infos.push_back({.channel = node + 1, .start = kStart + piece * kPiece});
    }
    for (Index shot = 0; shot < kNodeShots; ++shot) {
      for (const Reflector& reflector : kReflectors) {
        const Index first = start_tick(shot) + reflector.arrival(node * kNodeSpacing) * kTicks;
        for (Index i = detail::modulo(-first, kTicks); i < std::ssize(sweep); i += kTicks) {
          records[node * samples + (first + i) / kTicks] += reflector.strength * sweep[i];
        }
      }
    }
  }

  formats::TraceWriter writer(file,
                              {.samples = piece_samples,
                               .traces = std::ssize(infos),
                               .interval_us = kIntervalUs,
                               .correlated = false,
                               .history = {title}},
                              warn);
  formats::EncodedTraces encoded;
  const auto label = [](Index row) { return std::to_string(row + 1); };
  writer.encode({infos, {}, std::span<const float>(records), label}, encoded);
  writer.append(encoded);
  writer.finish();
}

void write_shot_table(const std::string& path, const std::string& title) {
  std::string text = fmt::format("# {}\nshot,time\n", title);
  for (Index shot = 0; shot < kNodeShots; ++shot) {
    const chrono::microseconds after(std::llround(start_tick(shot) * kIntervalUs / kTicks));
    text += fmt::format("{},{}\n", shot + 1, formats::iso_time(kStart + after));
  }
  formats::OutputFile file(path, true);
  file.append(std::as_bytes(std::span(text)));
  file.commit();
}

}  // namespace lagwise::app::demo
