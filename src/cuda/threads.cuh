// A thread's place in the grid, and its dealings with its neighbours.
#pragma once

#include "cuda/launch.hpp"
#include "lagwise/shape.hpp"

#define LAGWISE_DEVICE __device__ __forceinline__

namespace lagwise::cuda {

extern __shared__ __align__(128) unsigned char dynamic_shared_bytes[];

template <class Layout>
LAGWISE_DEVICE Layout& shared_memory() {
  return *reinterpret_cast<Layout*>(dynamic_shared_bytes);
}

/// For a pointer that was read from memory, and would otherwise be used by slower instructions.
template <class T>
LAGWISE_DEVICE T* in_global_memory(T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

/// Neighbouring lanes of a warp that work on one item. Their number is a power of two.
/// `for_each_item` also serves a team of several whole warps.
class Team {
 public:
  LAGWISE_DEVICE explicit Team(int size) : size_(size) {}

  LAGWISE_DEVICE int size() const { return size_; }
  LAGWISE_DEVICE int lane() const { return threadIdx.x & (size_ - 1); }
  LAGWISE_DEVICE int place_in_block() const { return threadIdx.x / size_; }
  LAGWISE_DEVICE void sync() const { __syncwarp(mask()); }

  /// Shares the items 0 to count - 1 among all the teams of the grid.
  template <class F>
  LAGWISE_DEVICE void for_each_item(Index count, F work) const {
    const Index teams = blockDim.x / size_;
    for (Index i = blockIdx.x * teams + place_in_block(); i < count; i += gridDim.x * teams) {
      work(i);
    }
  }

  /// Every lane gets the result, and the order is fixed.
  template <class T>
  LAGWISE_DEVICE T sum(T value) const {
    for (int gap = size_ / 2; gap > 0; gap /= 2) value += __shfl_xor_sync(mask(), value, gap);
    return value;
  }

  template <class T>
  LAGWISE_DEVICE T largest(T value) const {
    for (int gap = size_ / 2; gap > 0; gap /= 2) {
      value = fmax(value, __shfl_xor_sync(mask(), value, gap));
    }
    return value;
  }

 private:
  LAGWISE_DEVICE unsigned mask() const {
    return ~0U >> (kWarp - size_) << (threadIdx.x % kWarp - lane());
  }

  int size_;
};

/// Kahan's sum, whose error does not grow with the number of terms.
template <class T>
struct KahanSum {
  T value = 0;
  T excess = 0;

  LAGWISE_DEVICE void add(T term) {
    const T corrected = term - excess;
    const T next = value + corrected;
    excess = (next - value) - corrected;
    value = next;
  }
};

}  // namespace lagwise::cuda
