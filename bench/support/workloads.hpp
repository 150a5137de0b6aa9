// The shapes that every correlation benchmark runs.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "lagwise/correlator.hpp"

namespace lagwise::bench {

struct Workload {
  std::string name;
  Index samples;
  Index taps;
  Lags lags;
  bool circular = false;

  CorrelatorOptions options() const { return {.lags = lags, .circular = circular}; }
};

inline std::vector<Workload> standard_workloads() {
  return {{"A", 4096, 4096, {0, 4095}, true},
          {"B", 7501, 5001, {0, 2500}},
          {"C", 22001, 16001, {0, 6000}},
          {"D", 3001, 101, {-100, 3000}}};
}

/// 30 odd lengths from 500 to 60,000, evenly spaced in log, each with a filter two thirds as long.
inline std::vector<Workload> length_series() {
  std::vector<Workload> workloads;
  for (int i = 0; i < 30; ++i) {
    const Index samples = static_cast<Index>(502 * std::pow(59'989.0 / 502, i / 29.0)) | 1;
    const Index taps = 2 * samples / 3;
    workloads.push_back({std::to_string(samples), samples, taps, {0, samples - taps}});
  }
  return workloads;
}

}  // namespace lagwise::bench
