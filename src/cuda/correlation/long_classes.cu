#include "cuda/correlation/pipeline.cuh"

namespace lagwise::cuda {

std::vector<SizeClass<float>> long_pipelined_classes() {
  if (!kPipelinesAreCompiled) return {};
  return {pipelined<float, 5, 32, 2>(21.0),  pipelined<float, 6, 32, 2>(24.0),
          pipelined<float, 7, 32, 1>(31.0),  pipelined<float, 8, 32, 1>(33.0),
          pipelined<float, 10, 32, 1>(45.0), pipelined<float, 12, 32, 1>(51.0)};
}

}  // namespace lagwise::cuda
