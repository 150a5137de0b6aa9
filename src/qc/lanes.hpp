// Every sample of a job passes through these loops, so their lanes are there to be vectorised.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "lagwise/shape.hpp"

namespace lagwise::qc {

inline constexpr Index kLanes = 16;

/// The sum of term(i), for i from 0 up to `count`.
template <class Term>
auto sum_over(Index count, const Term& term) {
  using Sum = decltype(term(0));
  std::array<Sum, kLanes> lanes = {};
  Index done = 0;
  for (; done + kLanes <= count; done += kLanes) {
#pragma GCC unroll 4
    for (Index i = 0; i < kLanes; ++i) lanes[i] += term(done + i);
  }
  Sum sum = std::accumulate(lanes.begin(), lanes.end(), Sum{0});
  for (; done < count; ++done) sum += term(done);
  return sum;
}

/// Of finite samples, at least one.
template <class T>
std::pair<T, T> extremes_of(std::span<const T> samples) {
  std::array<T, kLanes> lowest;
  lowest.fill(samples[0]);
  std::array<T, kLanes> highest = lowest;
  const auto take = [&](Index lane, T sample) {
    lowest[lane] = lowest[lane] < sample ? lowest[lane] : sample;
    highest[lane] = highest[lane] > sample ? highest[lane] : sample;
  };
  Index done = 0;
  for (; done + kLanes <= std::ssize(samples); done += kLanes) {
#pragma GCC unroll 4
    for (Index i = 0; i < kLanes; ++i) take(i, samples[done + i]);
  }
  for (; done < std::ssize(samples); ++done) take(0, samples[done]);
  return {std::ranges::min(lowest), std::ranges::max(highest)};
}

}  // namespace lagwise::qc
