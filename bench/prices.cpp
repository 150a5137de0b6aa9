// bench_prices [cpu | cuda] [LONGEST]
//
// Prints the planner's price for each transform beside its measured time, in nanoseconds.
#include <fmt/format.h>

#include <random>
#include <string>

#include "core/backend.hpp"
#include "core/rows/engine.hpp"
#include "lagwise/lagwise.hpp"
#include "support/timing.hpp"

namespace lagwise::bench {
namespace {

template <class T>
void print_prices(const Device& device, Index longest) {
  const Index values = (device.memory().is_host() ? Index{16} << 20 : Index{1} << 30) / sizeof(T);
  std::vector<T> noise(values);
  std::ranges::generate(noise, [random = std::minstd_rand()]() mutable {
    return static_cast<T>(random() % 255) - 127;
  });
  const Array<T, 1> input(device, noise);
  Array<T, 1> output({values});
  const auto from = input.read(device);
  const auto to = output.overwrite(device);

  // Full windows, with a third of their lags wanted.
  const auto print = [&](const char* kind, std::span<const detail::Transform> all, auto plan) {
    for (const auto [length, cyclic, price] : all) {
      if (length > longest || cyclic) continue;
      const Index rows = values / length, lags = length / 3;
      const auto filter = View<const T, 1>(noise).slice(0, 0, length - lags + 1);
      const auto traces =
          View<const T, 2>::unchecked(from.data(), {rows, length}, {length, 1}, from.memory());
      const auto results = View<T, 2>::unchecked(to.data(), {rows, lags}, {lags, 1}, to.memory());
      const auto run = plan(
          filter, traces, results,
          {.lags = Lags::valid(), .method = Method::one_transform, .longest_transform = length});
      const double seconds = race({[&] {
                                    run();
                                    device.synchronize();
                                  }},
                                  5)[0];
      fmt::print("float{} {:10} {:8} {:10.1f} {:10.1f}\n", 8 * sizeof(T), kind, length, price,
                 1e9 * seconds / static_cast<double>(rows));
    }
  };
  using Traces = View<const T, 2>;
  const detail::Engines<T>& engines = device.backend().engines<T>();
  print("planned", engines.correlation->transforms(),
        [&](View<const T, 1> filter, Traces x, View<T, 2> y, const CorrelatorOptions& options) {
          return [=, plan = Correlator<T>(device, filter, {x.shape(1)}, options)] { plan(x, y); };
        });
  print("rows", engines.rows->transforms(),
        [&](View<const T, 1> filter, Traces x, View<T, 2> y, const CorrelatorOptions& options) {
          const Traces h = x.slice(0, 0, 1).slice(1, 0, filter.size());
          return [=, plan = RowCorrelator<T>(device, {x.shape(1)}, {h.shape(1)}, options)] {
            plan(x, h, y);
          };
        });
}

}  // namespace
}  // namespace lagwise::bench

int main(int argc, char** argv) try {
  using namespace lagwise;
  const Device device =
      argc > 1 && std::string(argv[1]) == "cuda" ? Device::cuda() : Device::cpu(1);
  const Index longest = argc > 2 ? std::stoll(argv[2]) : 65'536;
  fmt::print("{}\n{:18} {:>8} {:>10} {:>10}\n", device.name(), "", "points", "price", "measured");
  bench::print_prices<float>(device, longest);
  bench::print_prices<double>(device, longest);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
