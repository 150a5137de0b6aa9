// The part of NVIDIA's driver that the library opens: each thread's current context.
#include <cuda.h>

namespace {
thread_local CUcontext current = nullptr;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = current;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  current = context;
  return CUDA_SUCCESS;
}
