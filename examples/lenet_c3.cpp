// Layer C3 of LeNet-5: 6 maps of 14 x 14 become 16 maps of 10 x 10 through 60 filters of 5 x 5.
//
// With a file name, it also writes its filters, maps and results there as raw float32.
#include <cmath>
#include <cstdio>
#include <fstream>
#include <lagwise/lagwise.hpp>
#include <random>
#include <vector>

using namespace lagwise;

namespace {

constexpr Index kBatch = 32;

// Each output reads three neighbouring maps, four neighbours, two opposite pairs, or all six.
std::vector<std::vector<Link>> c3_links() {
  std::vector<std::vector<Link>> links;
  int filters = 0;
  const auto connect = [&](int turns, std::initializer_list<int> inputs) {
    for (int turn = 0; turn < turns; ++turn) {
      std::vector<Link>& output = links.emplace_back();
      for (const int input : inputs) output.push_back({(input + turn) % 6, filters++});
    }
  };
  connect(6, {0, 1, 2});
  connect(6, {0, 1, 2, 3});
  connect(3, {0, 1, 3, 4});
  connect(1, {0, 1, 2, 3, 4, 5});
  return links;
}

std::vector<float> noise(Index count) {
  std::minstd_rand generator(count);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = uniform(generator);
  return values;
}

double defining_sum(const View<const float, 3>& maps, const View<const float, 3>& filters,
                    const std::vector<Link>& links, Index row, Index column) {
  double sum = 0;
  for (const Link link : links) {
    for (Index i = 0; i < 5; ++i) {
      for (Index j = 0; j < 5; ++j) {
        sum += double{filters(link.filter, i, j)} * maps(link.input, row + i, column + j);
      }
    }
  }
  return sum;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<float> taps = noise(60 * 5 * 5);
  const std::vector<float> pixels = noise(kBatch * 6 * 14 * 14);
  const View<const float, 3> filters(taps, {60, 5, 5});
  const View<const float, 4> maps(pixels, {kBatch, 6, 14, 14});
  const std::vector<std::vector<Link>> links = c3_links();

  const Device device = Device::cuda_count() > 0 ? Device::cuda() : Device::cpu();
  const Ragged<Link, 2> table(links);
  const Correlator<float, 2> layer(device, filters, table, {14, 14}, {.lags = Lags::valid()});
  Array<float, 4> output(layer.channels_shape(kBatch));
  layer(maps, output);
  std::puts(layer.explain().c_str());

  const auto results = output.read();
  Index wrong = 0;
  for (Index k = 0; k < results.size(); ++k) {
    const double exact =
        defining_sum(maps[k / 1600], filters, links[k / 100 % 16], k / 10 % 10, k % 10);
    if (!(std::abs(results.span()[k] - exact) < 1e-4)) ++wrong;
  }
  std::printf("%lld of %lld values differ from the defining sum\n", static_cast<long long>(wrong),
              static_cast<long long>(results.size()));

  if (argc > 1) {
    std::ofstream file(argv[1], std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    for (const std::span<const float> values :
         {std::span(taps), std::span(pixels), results.span()}) {
      file.write(reinterpret_cast<const char*>(values.data()), values.size_bytes());
    }
    file.close();
  }
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
