#include "cuda/rows/pair_turns.cuh"

namespace lagwise::cuda {

template <>
std::vector<PairClass<double>> pair_classes() {
  return {pair_class<double, 4, 8, 12>(2.8), pair_class<double, 8, 8, 6>(5.8),
          pair_class<double, 4, 16, 4>(11.8), pair_class<double, 8, 16, 2>(25.2),
          pair_class<double, 16, 16, 1>(58.7)};
}

}  // namespace lagwise::cuda
