#include "cuda/rows/pair_turns.cuh"

namespace lagwise::cuda {

template <>
std::vector<PairClass<float>> pair_classes() {
  constexpr int kLong = kStreamedSpectrum;
  return {pair_class<float, 4, 8, 20>(1.4),
          pair_class<float, 8, 8, 10>(2.8),
          pair_class<float, 4, 16, 8, kCentredTwiddles>(5.3),
          pair_class<float, 6, 16, 5, kCentredTwiddles>(9.0),
          pair_class<float, 8, 16, 4, kCentredTwiddles>(10.3),
          pair_class<float, 12, 16, 3, in_shared_memory(4)>(18.7),
          pair_class<float, 16, 16, 2, kCentredTwiddles>(22.3),
          pair_class<float, 24, 16, 1, kCentredTwiddles>(41.8),
          pair_class<float, 8, 32, 2, kLong | in_shared_memory(8)>(50),
          pair_class<float, 12, 32, 1, kLong | in_shared_memory(4)>(80),
          pair_class<float, 16, 32, 1, kLong | in_shared_memory(8)>(115),
          pair_class<float, 20, 32, 1, kLong | kRebuiltTwiddles>(170)};
}

}  // namespace lagwise::cuda
