#pragma once

#include <algorithm>
#include <functional>

namespace lagwise::survey {

/// Whether all its samples have one value.
template <class Samples>
bool is_flat(const Samples& samples) {
  return std::ranges::adjacent_find(samples, std::not_equal_to()) == samples.end();
}

}  // namespace lagwise::survey
