#include "cuda/correlation/pipeline.cuh"

namespace lagwise::cuda {

std::vector<SizeClass<double>> double_pipelined_classes() {
  return {
      pipelined<double, 4, 8, 16>(2.0),
      pipelined<double, 8, 8, 8>(3.9),
      pipelined<double, 4, 16, 4>(8.0),
      pipelined<double, 8, 16, 2>(16.2),
      pipelined<double, 16, 16, 1>(34.7),
      pipelined<double, 8, 16, 2, kCyclicTransform | kRebuiltTwiddles>(20.0),
  };
}

}  // namespace lagwise::cuda
