#include "cuda/correlation/pipeline.cuh"

namespace lagwise::cuda {

std::vector<SizeClass<float>> short_pipelined_classes() {
  if (!kPipelinesAreCompiled) return {};
  return {
      pipelined<float, 4, 8, 24>(1.15),
      pipelined<float, 2, 16, 16>(2.3),
      pipelined<float, 12, 8, 8>(3.2),
      pipelined<float, 4, 16, 8>(4.2),
      pipelined<float, 6, 16, 5>(6.1),
      pipelined<float, 8, 16, 4>(7.7),
      pipelined<float, 10, 16, 3>(10.3),
      pipelined<float, 12, 16, 2>(13.0),
      pipelined<float, 2, 16, 12, kCyclicTransform>(2.5),
      pipelined<float, 4, 16, 6, kCyclicTransform>(4.6),
      pipelined<float, 8, 16, 3, kCyclicTransform>(9.0),
  };
}

}  // namespace lagwise::cuda
