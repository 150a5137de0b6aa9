// What every user of the CUDA runtime needs.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "cuda/backend.hpp"

namespace lagwise::cuda {

/// Throws unless `status` is success. `doing` completes "CUDA failed while ...".
void check(cudaError_t status, const char* doing);

struct Card {
  int ordinal = 0;
  std::string name;
  int capability = 0;  // 90 for sm_90; 75 with Kernels::portable
  int multiprocessors = 0;
  int shared_bytes_per_block = 0;
  int l2_bytes = 0;
};

/// Makes a GPU current for one scope, and then restores the caller's.
class CurrentDevice {
 public:
  explicit CurrentDevice(int ordinal);
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice();

 private:
  int previous_ = 0;
};

}  // namespace lagwise::cuda
