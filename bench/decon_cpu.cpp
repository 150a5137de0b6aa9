// Least-squares filters on one core.
//
// With "SAMPLES LENGTH TRACES.f32 RESULTS.f32" it instead deconvolves a raw file and prints the
// seconds that took, for decon_rival.py.
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "support/decon_race.hpp"

namespace {

using namespace lagwise;

void time_file(Index samples, Index length, const char* input, const char* output) {
  const auto bytes = static_cast<Index>(std::filesystem::file_size(input));
  std::vector<float> traces(bytes / sizeof(float));
  std::vector<float> results(traces.size());
  std::ifstream(input, std::ios::binary).read(reinterpret_cast<char*>(traces.data()), bytes);
  const Shape<2> shape(std::ssize(traces) / samples, samples);
  const Deconvolver<float> deconvolve(Device::cpu(1), length);
  fmt::print("{}\n", bench::seconds_of([&] {
               deconvolve(View<float, 2>(traces, shape), View<float, 2>(results, shape));
             }));
  std::ofstream(output, std::ios::binary).write(reinterpret_cast<char*>(results.data()), bytes);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) return bench::FilterRace(Device::cpu(1), 2'000'000).run() ? 0 : 1;
  time_file(std::stoll(argv[1]), std::stoll(argv[2]), argv[3], argv[4]);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
