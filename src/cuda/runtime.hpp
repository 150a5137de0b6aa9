// What every user of the CUDA runtime needs.
#pragma once

#include <cuda_runtime_api.h>

#include <exception>
#include <string>

#include "cuda/backend.hpp"

struct CUctx_st;

namespace lagwise::cuda {

/// Throws unless `status` is success. `doing` completes "CUDA failed while ...".
void check(cudaError_t status, const char* doing);

struct Card {
  int ordinal = 0;
  std::string name;
  int capability = 0;  // of the kernels to use: 90 for sm_90's; 75 with Kernels::portable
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
  CUctx_st* previous_ = nullptr;
};

/// For destructors, which may run on a thread where a call would open GPU 0. Errors are dropped: a
/// failed GPU, a runtime that is shutting down and a fork all mean that nothing is left to release.
template <class Release>
void release_on(int ordinal, const Release& release) {
  try {
    const CurrentDevice current(ordinal);
    check(release(), "releasing a resource");
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace lagwise::cuda
