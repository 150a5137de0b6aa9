#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "core/integers.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {

inline constexpr int kWarp = 32;

struct Grid {
  int blocks = 1;
  int threads = kWarp;
  std::size_t shared_bytes = 0;
};

/// For a kernel that strides over `items` with `team` threads on each.
inline Grid grid_for(const Card& card, Index items, int team, int threads = 256) {
  constexpr Index kBlocksPerMultiprocessor = 64;
  const Index wanted = detail::divide_up(items, threads / team);
  const Index most = kBlocksPerMultiprocessor * card.multiprocessors;
  return {static_cast<int>(std::clamp<Index>(wanted, 1, most)), threads};
}

/// A kernel gets more than 48 KB only by asking.
template <class Kernel>
void allow_shared_bytes(Kernel* kernel, int bytes) {
  check(cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel),
                             cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
        "reserving shared memory");
}

template <class... Parameters>
void launch(void (*kernel)(Parameters...), const Grid& grid, cudaStream_t stream,
            std::type_identity_t<Parameters>... arguments) {
  void* addresses[] = {static_cast<void*>(&arguments)...};
  check(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), dim3(grid.blocks),
                         dim3(grid.threads), addresses, grid.shared_bytes, stream),
        "starting a kernel");
}

}  // namespace lagwise::cuda
