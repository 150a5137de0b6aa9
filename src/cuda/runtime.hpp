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

/// Whether this process is a fork of one that had started CUDA, which does not survive that.
bool is_forked_child();
void check_not_forked(int ordinal);

/// Makes a GPU current for one scope, and then restores the caller's. Throws in a forked child.
class CurrentDevice {
 public:
  explicit CurrentDevice(int ordinal);
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice();

 private:
  int ordinal_;
  int previous_ = 0;
};

}  // namespace lagwise::cuda
