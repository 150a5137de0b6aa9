#include "cuda/correlation/pipeline.cuh"

namespace lagwise::cuda {

std::vector<SizeClass<float>> short_pipelined_classes() {
  return {
      pipelined<float, 4, 16, 10>(3.9),
      pipelined<float, 6, 16, 6>(5.9),
      pipelined<float, 8, 16, 4, kCentredTwiddles | kFeederWarp>(7.7),
      pipelined<float, 10, 16, 4>(9.5),
      pipelined<float, 12, 16, 3>(11.7),
      pipelined<float, 16, 16, 2, kPrefetchToL2>(15.3),
      pipelined<float, 2, 16, 12, kCyclicTransform>(2.5),
      pipelined<float, 4, 16, 6, kCyclicTransform>(4.6),
      pipelined<float, 8, 16, 3, kCyclicTransform>(9.0),
      pipelined<float, 16, 16, 1, kCyclicTransform | kPrefetchToL2>(22.2),
  };
}

}  // namespace lagwise::cuda
