// Complex numbers as kernels and their tables hold them.
#pragma once

#include "lagwise/shape.hpp"

namespace lagwise::cuda {

template <class T>
struct alignas(2 * sizeof(T)) Complex {
  T re;
  T im;
};

/// Two numbers for one wide load.
template <class T>
struct alignas(16) ComplexPair {
  Complex<T> first;
  Complex<T> second;
};

/// A list of factors is stored as pairs (j, j + pairs_for(count)), which one butterfly uses.
LAGWISE_HOST_DEVICE constexpr int pairs_for(int count) { return (count + 1) / 2; }

}  // namespace lagwise::cuda
