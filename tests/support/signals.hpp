#pragma once

#include <cstdint>
#include <vector>

#include "lagwise/shape.hpp"

namespace lagwise::test {

/// SplitMix64: the same numbers on every platform.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27U)) * 0x94D049BB133111EB;
    return z ^ (z >> 31U);
  }
  /// Both ends included.
  Index between(Index lowest, Index highest) {
    return lowest + static_cast<Index>(bits() % static_cast<std::uint64_t>(highest - lowest + 1));
  }
  /// In [-1, 1).
  double uniform() { return static_cast<double>(static_cast<std::int64_t>(bits())) * 0x1p-63; }

 private:
  std::uint64_t state_;
};

template <class T>
std::vector<T> noise(Index count, std::uint64_t seed) {
  Random random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random.uniform());
  return values;
}

}  // namespace lagwise::test
