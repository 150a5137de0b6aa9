#include "cuda/correlation/pipeline.cuh"

namespace lagwise::cuda {

std::vector<SizeClass<float>> long_pipelined_classes() {
  if (!kPipelinesAreCompiled) return {};
  return {
      pipelined<float, 16, 16, 2, kPrefetchToL2>(15.6),
      pipelined<float, 20, 16, 2, kRebuiltTwiddles>(22.2),
      pipelined<float, 6, 32, 2, kRebuiltTwiddles>(28.2),
      pipelined<float, 8, 32, 1>(38.7),
      pipelined<float, 12, 32, 1, kRebuiltTwiddles>(55.0),
      pipelined<float, 16, 16, 1, kCyclicTransform | kPrefetchToL2>(22.2),
  };
}

}  // namespace lagwise::cuda
