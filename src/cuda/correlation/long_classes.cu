#include "cuda/correlation/pipeline.cuh"

namespace lagwise::cuda {

// A scheduler has 16,384 registers, so 3, 4 or 5 warps on it get 168, 128 or 96 for each thread.
// Each class takes as many warps as it can feed, and shared memory has the twiddles that do not
// fit.
std::vector<SizeClass<float>> long_pipelined_classes() {
  return {
      pipelined<float, 18, 16, 2, in_shared_memory(2) | kFeederWarp | kPrefetchToL2>(18.6),
      pipelined<float, 20, 16, 2, in_shared_memory(2)>(20.6),
      pipelined<float, 24, 16, 1, kCentredTwiddles | kFeederWarp | kPrefetchToL2>(24.6),
      pipelined<float, 28, 16, 1, in_shared_memory(1) | kFeederWarp | kPrefetchToL2>(31.7),
      pipelined<float, 32, 16, 1, in_shared_memory(2) | kPrefetchToL2>(35.5),
      pipelined<float, 10, 32, 1, in_shared_memory(4) | kSpareWarps>(47.4),
      pipelined<float, 12, 32, 1, in_shared_memory(4)>(53.1),
  };
}

}  // namespace lagwise::cuda
