#pragma once

#include <concepts>
#include <cstdint>

/// Marks what a user's own CUDA kernel may call.
#ifdef __CUDACC__
#define LAGWISE_HOST_DEVICE __host__ __device__
#else
#define LAGWISE_HOST_DEVICE
#endif

namespace lagwise {

using Index = std::int64_t;

inline constexpr int kMaxRank = 8;

/// One number for each axis, written as `{rows, columns}` with integers of any type.
template <int Rank>
struct Shape {
  static_assert(Rank >= 1 && Rank <= kMaxRank);

  constexpr Shape() = default;
  template <std::integral... Extent>
    requires(sizeof...(Extent) == Rank)
  LAGWISE_HOST_DEVICE constexpr Shape(Extent... extent) : extents{static_cast<Index>(extent)...} {}

  LAGWISE_HOST_DEVICE constexpr Index& operator[](int axis) { return extents[axis]; }
  LAGWISE_HOST_DEVICE constexpr Index operator[](int axis) const { return extents[axis]; }

  /// The number of elements.
  LAGWISE_HOST_DEVICE constexpr Index size() const {
    Index product = 1;
    for (const Index extent : extents) product *= extent;
    return product;
  }

  bool operator==(const Shape&) const = default;

  Index extents[Rank] = {};
};

/// The step along each axis, in elements. Steps may be negative or zero.
template <int Rank>
using Strides = Shape<Rank>;

template <int Rank>
LAGWISE_HOST_DEVICE constexpr Strides<Rank> row_major_strides(const Shape<Rank>& shape) {
  Strides<Rank> strides;
  strides[Rank - 1] = 1;
  for (int axis = Rank - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

}  // namespace lagwise
