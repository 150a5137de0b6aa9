#pragma once

#include "lagwise/shape.hpp"

namespace lagwise::detail {

struct IndexRange {
  Index begin = 0;
  Index end = 0;
};

LAGWISE_HOST_DEVICE constexpr Index divide_up(Index value, Index divisor) {
  return (value + divisor - 1) / divisor;
}

LAGWISE_HOST_DEVICE constexpr Index round_up(Index value, Index multiple) {
  return divide_up(value, multiple) * multiple;
}

/// The remainder in [0, period), for negative values too.
LAGWISE_HOST_DEVICE constexpr Index modulo(Index value, Index period) {
  const Index remainder = value % period;
  return remainder < 0 ? remainder + period : remainder;
}

}  // namespace lagwise::detail
