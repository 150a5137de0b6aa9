#include "cuda/runtime.hpp"

#include "core/fail.hpp"

namespace lagwise::cuda {

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report it again
  fail(status == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::device_failure,
       "CUDA failed while {}: {}", doing, cudaGetErrorString(status));
}

CurrentDevice::CurrentDevice(int ordinal) {
  check(cudaGetDevice(&previous_), "asking for the current GPU");
  check(cudaSetDevice(ordinal), "selecting a GPU");
}

CurrentDevice::~CurrentDevice() { cudaSetDevice(previous_); }

}  // namespace lagwise::cuda
