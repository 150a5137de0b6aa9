#pragma once

#include <cstdint>

namespace lagwise {

/// One term of an output channel in a connection table: that input channel, through that filter.
struct Link {
  std::int32_t input = 0;
  std::int32_t filter = 0;
};

}  // namespace lagwise
