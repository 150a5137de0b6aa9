#include "cuda/correlation/unstaged.cuh"

namespace lagwise::cuda {

std::vector<SizeClass<float>> unstaged_classes() {
  return {
      unstaged<float, 16, 32, 1, in_shared_memory(6) | kStreamedSpectrum | kPrefetchToL2>(86),
      unstaged<float, 20, 32, 1, kRebuiltTwiddles | kStreamedSpectrum | kPrefetchToL2>(145),
      unstaged<float, 24, 32, 1, in_shared_memory(4) | kTwoBlocks | kPrefetchToL2>(194),
      unstaged<float, 32, 32, 1,
               in_shared_memory(6) | kTwoBlocks | kStreamedSpectrum | kPrefetchToL2>(237),
  };
}

std::vector<SizeClass<double>> double_unstaged_classes() {
  constexpr int kOptions = in_shared_memory(8) | kStreamedSpectrum | kPrefetchToL2;
  return {
      unstaged<double, 8, 32, 1, kOptions>(90),
      unstaged<double, 12, 32, 1, kOptions | kTwoBlocks>(190),
      unstaged<double, 16, 32, 1, kOptions | kTwoBlocks>(240),
  };
}

}  // namespace lagwise::cuda
