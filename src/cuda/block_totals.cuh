// Sums and maxima over a block of at most 8 warps. Every thread calls, and gets the result.
#pragma once

#include "cuda/threads.cuh"

namespace lagwise::cuda {

template <class T, class Combine>
LAGWISE_DEVICE T combine_warps(T of_warp, Combine combine) {
  __shared__ T parts[8];
  __syncthreads();
  if (threadIdx.x % kWarp == 0) parts[threadIdx.x / kWarp] = of_warp;
  __syncthreads();
  T total = parts[0];
#pragma unroll 1
  for (unsigned warp = 1; warp < blockDim.x / kWarp; ++warp) total = combine(total, parts[warp]);
  return total;
}

template <class T>
LAGWISE_DEVICE T block_sum(T value) {
  return combine_warps(Team(kWarp).sum(value), [](T a, T b) { return a + b; });
}

/// NaN is passed over.
template <class T>
LAGWISE_DEVICE T block_largest(T value) {
  return combine_warps(Team(kWarp).largest(value), [](T a, T b) { return fmax(a, b); });
}

/// Lanes of a warp, or a whole block, for a sum so long that one warp would keep the card waiting.
class WideTeam : private Team {
 public:
  using Team::for_each_item;
  using Team::lane;
  using Team::size;
  using Team::Team;

  template <class T>
  LAGWISE_DEVICE T sum(T value) const {
    return size() > kWarp ? block_sum(value) : Team::sum(value);
  }

  template <class T>
  LAGWISE_DEVICE T largest(T value) const {
    return size() > kWarp ? block_largest(value) : Team::largest(value);
  }
};

}  // namespace lagwise::cuda
