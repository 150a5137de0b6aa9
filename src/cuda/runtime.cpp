#include "cuda/runtime.hpp"

#include <cuda.h>

#include <utility>

#include "core/fail.hpp"
#include "core/system/fork.hpp"
#include "core/system/shared_library.hpp"

namespace lagwise::cuda {
namespace {

// The runtime cannot tell a thread with no context from one on GPU 0, and to restore GPU 0 it opens
// a context there. The driver can.
struct Driver {
  Driver() {
    const detail::SharedLibrary library("the NVIDIA driver", "cuda", 1, "LAGWISE_CUDA_DRIVER");
    library.bind(get_context, "cuCtxGetCurrent");
    library.bind(set_context, "cuCtxSetCurrent");
  }

  decltype(&cuCtxGetCurrent) get_context;
  decltype(&cuCtxSetCurrent) set_context;
};

const Driver& driver() {
  static const Driver functions;
  return functions;
}

// A GPU and its context. One that is still current need not be selected again.
thread_local std::pair<int, CUcontext> last_selected;

}  // namespace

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
  driver().get_context(&previous_);  // if this fails, so does the next call
  if (previous_ != nullptr && last_selected == std::pair(ordinal, previous_)) return;
  check(cudaSetDevice(ordinal), "selecting a GPU");
  last_selected.first = ordinal;
  driver().get_context(&last_selected.second);
}

CurrentDevice::~CurrentDevice() {
  CUcontext current = nullptr;
  driver().get_context(&current);
  if (current == previous_) return;
  // To the runtime, no context means GPU 0 anyway.
  if (previous_ != nullptr || ordinal_ != 0) driver().set_context(previous_);
}

}  // namespace lagwise::cuda
