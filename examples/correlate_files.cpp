// The file job: writes a raw record, correlates it from file to file, and finds the echoes.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <numbers>
#include <random>

#include "lagwise/job.hpp"

namespace {

constexpr int kTraces = 24;
constexpr int kRawSamples = 3001;
constexpr int kSweepSamples = 2001;
constexpr int kLags = 501;

/// A trace of a Seismic Unix file.
template <int Samples>
struct Trace {
  char before[114] = {};
  std::uint16_t length = Samples;
  std::uint16_t interval_us = 2000;
  char after[122] = {};
  float samples[Samples] = {};
};

/// Trace i has an echo of a sweep from 10 to 80 Hz at sample 20 i.
void write_record(const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  for (int i = 0; i < kTraces; ++i) {
    Trace<kRawSamples> trace;
    for (int j = 0; j < kSweepSamples; ++j) {
      const double time = j * 0.002;
      trace.samples[20 * i + j] =
          static_cast<float>(std::cos(2 * std::numbers::pi * (10 + 8.75 * time) * time));
    }
    file.write(reinterpret_cast<const char*>(&trace), sizeof(trace));
  }
}

int count_echoes(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  Trace<kLags> trace;
  int found = 0;
  for (int i = 0; file.read(reinterpret_cast<char*>(&trace), sizeof(trace)); ++i) {
    const auto lag = std::ranges::max_element(trace.samples) - trace.samples;
    if (lag == std::ptrdiff_t{20} * i && std::abs(trace.samples[lag] - 1) < 0.01) ++found;
  }
  return found;
}

bool correlate(const std::string& raw, const std::string& output) {
  const lagwise::JobSummary summary = lagwise::correlate_files(
      {raw}, output, {{"sweep_linear", "10:80:4"}, {"listen", 1}, {"scale", "energy"}},
      {.warn = [](const std::string& message) { std::printf("Warning: %s\n", message.c_str()); }});
  std::printf("Correlated %lld traces on %s.\n", static_cast<long long>(summary.traces),
              summary.device.c_str());

  try {
    lagwise::convert_files({raw}, output);
    return false;
  } catch (const lagwise::JobError& error) {
    std::printf("An output is not replaced by mistake: %s\n", error.what());
    return error.options() == std::vector<std::string>{"overwrite"};
  }
}

}  // namespace

int main() {
  const std::filesystem::path folder = "lagwise-example-" + std::to_string(std::random_device()());
  std::filesystem::create_directory(folder);
  const std::string raw = (folder / "raw.su").string();
  const std::string output = (folder / "correlated.su").string();
  write_record(raw);
  const bool is_right = correlate(raw, output) && count_echoes(output) == kTraces;
  std::filesystem::remove_all(folder);
  return is_right ? 0 : 1;
}
