#include "cuda/loaded_code.hpp"
#include "cuda/runtime.hpp"

namespace lagwise::cuda {
namespace {

// Every file is compiled for the same cards, so this kernel speaks for all.
__global__ void never_launched() {}

}  // namespace

int loaded_capability() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(never_launched)),
        "loading the kernels (update the driver, or build Lagwise on this machine)");
  return attributes.ptxVersion;
}

}  // namespace lagwise::cuda
