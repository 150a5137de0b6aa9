#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace lagwise::bench {

inline double seconds_of(const std::function<void()>& run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The median seconds of each contestant. They take turns, so that drift affects all alike.
inline std::vector<double> race(const std::vector<std::function<void()>>& contestants, int rounds) {
  std::vector<std::vector<double>> times(contestants.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < contestants.size(); ++i) {
      times[i].push_back(seconds_of(contestants[i]));
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& each : times) {
    std::ranges::sort(each);
    medians.push_back(each[each.size() / 2]);
  }
  return medians;
}

}  // namespace lagwise::bench
