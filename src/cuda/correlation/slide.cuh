// The defining sum where a team's lanes share out the lags, and the samples wait in shared memory.
// Short blocks of products are added plainly, and the blocks with compensation.
#pragma once

#include "core/correlation/engine.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda {

inline constexpr int kSmallestTeam = 4;
// The lags of one lane, and the taps of one block. An odd number keeps lanes on different banks.
inline constexpr int kRun = 9;
inline constexpr int kTapsPerStage = 8 * kRun;

inline int team_for(Index lanes) {
  int team = kSmallestTeam;
  while (team < kWarp && team < lanes) team *= 2;
  return team;
}

/// The taps that meet a sample at any of `count` lags from `lag` on, from a multiple of kRun.
LAGWISE_DEVICE detail::IndexRange live_taps(const detail::CorrelationPlan& plan, Index samples,
                                            Index lag, int count) {
  if (plan.periodic) return {0, plan.taps};
  return {std::max<Index>(0, 1 - lag - count) / kRun * kRun, std::min(plan.taps, samples - lag)};
}

/// Adds `count` taps' products to a lane's kRun lags. Each sample is loaded once for all of them.
template <class T, class Tap>
LAGWISE_DEVICE void slide(const T* samples, Tap tap_at, int count, KahanSum<T> (&sums)[kRun]) {
  T x[2 * kRun - 1], stage_sums[kRun] = {};
#pragma unroll
  for (int k = 0; k < kRun - 1; ++k) x[k] = samples[k];
  for (int first = 0; first < count; first += kRun) {
    T block[kRun] = {};
#pragma unroll
    for (int j = 0; j < kRun; ++j) {
      x[kRun - 1 + j] = samples[first + kRun - 1 + j];
      const T tap = tap_at(Index{first} + j);
#pragma unroll
      for (int k = 0; k < kRun; ++k) block[k] = fma(tap, x[j + k], block[k]);
    }
#pragma unroll
    for (int k = 0; k < kRun; ++k) stage_sums[k] += block[k];
#pragma unroll
    for (int k = 0; k < kRun - 1; ++k) x[k] = x[k + kRun];
  }
#pragma unroll
  for (int k = 0; k < kRun; ++k) sums[k].add(stage_sums[k]);
}

}  // namespace lagwise::cuda
