// The CUDA back end of a build without CUDA.
#include "cuda/backend.hpp"
#include "core/fail.hpp"

namespace lagwise::cuda {

int device_count() { return 0; }

std::shared_ptr<detail::Backend> backend(int ordinal, Kernels /*kernels*/) {
  fail(ErrorCode::device_unavailable,
       "cannot use cuda:{}: this Lagwise was built without CUDA; install the CUDA toolkit (12 or "
       "later) and build it again in a new folder",
       ordinal);
}

}  // namespace lagwise::cuda
