#pragma once

#include <random>
#include <vector>

#include "lagwise/shape.hpp"

namespace lagwise::bench {

/// Uniform in [-1, 1), and the same for the same count.
inline std::vector<float> noise(Index count) {
  std::minstd_rand generator(count);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = uniform(generator);
  return values;
}

}  // namespace lagwise::bench
