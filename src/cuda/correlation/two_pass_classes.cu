#include "cuda/correlation/two_passes.cuh"

namespace lagwise::cuda {

std::vector<SizeClass<float>> two_pass_classes() {
  return {
      two_passes<float, 4, 6, 16>(0.65),  two_passes<float, 5, 6, 16>(0.75),
      two_passes<float, 6, 5, 16>(0.87),  two_passes<float, 8, 4, 16>(1.1),
      two_passes<float, 10, 3, 16>(1.3),  two_passes<float, 12, 2, 16>(1.6),
      two_passes<float, 14, 2, 16>(1.85), two_passes<float, 16, 2, 16>(2.1),
      two_passes<float, 20, 1, 16>(2.8),  two_passes<float, 24, 1, 16>(3.15),
      two_passes<float, 28, 1, 16>(3.7),  two_passes<float, 36, 1, 12>(5.4),
  };
}

}  // namespace lagwise::cuda
