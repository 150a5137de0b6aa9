#include "cuda/runtime.hpp"

#include "core/fail.hpp"
#include "core/system/fork.hpp"

namespace lagwise::cuda {

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report it again
  fail(status == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::device_failure,
       "CUDA failed while {}: {}", doing, cudaGetErrorString(status));
}

bool is_forked_child() {
  static const detail::ForkDetector first_user;
  return first_user.forked();
}

void check_not_forked(int ordinal) {
  if (!is_forked_child()) return;
  fail(ErrorCode::device_unavailable,
       "cannot use cuda:{}: this process was forked after CUDA had started; use the CPU here, or "
       "spawn the process instead of forking it",
       ordinal);
}

CurrentDevice::CurrentDevice(int ordinal) : ordinal_(ordinal) {
  check_not_forked(ordinal);
  check(cudaGetDevice(&previous_), "asking for the current GPU");
  check(cudaSetDevice(ordinal), "selecting a GPU");
}

CurrentDevice::~CurrentDevice() {
  if (previous_ != ordinal_) cudaSetDevice(previous_);
}

}  // namespace lagwise::cuda
