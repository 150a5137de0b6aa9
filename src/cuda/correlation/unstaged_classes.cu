#include "cuda/correlation/unstaged.cuh"

namespace lagwise::cuda {

std::vector<SizeClass<float>> unstaged_classes() {
  return {
      unstaged<float, 16, 32, 1, in_shared_memory(6) | kStreamedSpectrum | kPrefetchToL2>(86),
      unstaged<float, 20, 32, 1, kRebuiltTwiddles | kStreamedSpectrum | kPrefetchToL2>(155),
      unstaged<float, 24, 32, 1, in_shared_memory(4) | kTwoBlocks | kPrefetchToL2>(194),
      unstaged<float, 32, 32, 1,
               in_shared_memory(6) | kTwoBlocks | kStreamedSpectrum | kPrefetchToL2>(237),
  };
}

}  // namespace lagwise::cuda
