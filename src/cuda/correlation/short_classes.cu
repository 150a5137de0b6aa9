#include "cuda/correlation/pipeline.cuh"

namespace lagwise::cuda {

std::vector<SizeClass<float>> short_pipelined_classes() {
  if (!kPipelinesAreCompiled) return {};
  return {pipelined<float, 4, 8, 24>(1.3),        pipelined<float, 2, 16, 16>(2.1),
          pipelined<float, 12, 8, 8>(3.2),        pipelined<float, 4, 16, 8>(3.8),
          pipelined<float, 6, 16, 5>(5.6),        pipelined<float, 8, 16, 4>(7.1),
          pipelined<float, 10, 16, 3>(9.3),       pipelined<float, 12, 16, 2>(11.5),
          pipelined<float, 16, 16, 2>(14.5),      pipelined<float, 2, 16, 12, true>(2.8),
          pipelined<float, 4, 16, 6, true>(5.4),  pipelined<float, 8, 16, 3, true>(10.8),
          pipelined<float, 16, 16, 1, true>(24.0)};
}

}  // namespace lagwise::cuda
