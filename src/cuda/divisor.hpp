// Division by a number that is fixed for a whole launch.
#pragma once

#include <bit>
#include <cstdint>

#include "lagwise/shape.hpp"

namespace lagwise::cuda {

template <class Integer>
struct Divisor {
  Divisor() = default;
  explicit Divisor(Index divisor) : value(divisor) {}

  LAGWISE_HOST_DEVICE Integer quotient_of(Integer dividend) const { return dividend / value; }

  Integer value = 1;
};

/// Divides a number below 2^31 with one multiplication and one shift.
template <>
struct Divisor<std::int32_t> {
  Divisor() = default;
  explicit Divisor(Index divisor)
      : value(static_cast<std::int32_t>(divisor)),
        shift(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(divisor - 1)))),
        factor(static_cast<std::uint32_t>((Index{1} << (31 + shift)) / divisor + 1)) {}

  LAGWISE_HOST_DEVICE std::int32_t quotient_of(std::int32_t dividend) const {
    const std::uint64_t product = std::uint64_t{2 * static_cast<std::uint32_t>(dividend)} * factor;
    return static_cast<std::int32_t>(static_cast<std::uint32_t>(product >> 32U) >> shift);
  }

  std::int32_t value = 1;
  int shift = 0;
  std::uint32_t factor = 0;
};

}  // namespace lagwise::cuda
