#include "cuda/rows/pair_turns.cuh"

namespace lagwise::cuda {

template <>
std::vector<PairClass<float>> pair_classes() {
  constexpr int kLong = kStreamedSpectrum;
  return {pair_class<float, 4, 8, 20>(1.5),
          pair_class<float, 8, 8, 10>(3.1),
          pair_class<float, 4, 16, 8, kCentredTwiddles>(5.7),
          pair_class<float, 8, 16, 4, kCentredTwiddles>(11.7),
          pair_class<float, 12, 16, 3, in_shared_memory(4)>(20.0),
          pair_class<float, 16, 16, 2, kCentredTwiddles>(26.6),
          pair_class<float, 6, 32, 2, kLong | in_shared_memory(4)>(40.0),
          pair_class<float, 24, 16, 1, kCentredTwiddles>(45.6),
          pair_class<float, 8, 32, 2, kLong | in_shared_memory(8)>(50),
          pair_class<float, 32, 16, 1, in_shared_memory(4)>(64.2),
          pair_class<float, 12, 32, 1, kLong | in_shared_memory(4)>(80),
          pair_class<float, 16, 32, 1, kLong | in_shared_memory(8)>(105)};
}

}  // namespace lagwise::cuda
