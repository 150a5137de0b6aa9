#include "cuda/correlation/unstaged.cuh"

namespace lagwise::cuda {

std::vector<SizeClass<float>> unstaged_classes() {
  return {
      unstaged<float, 16, 32, 1, in_shared_memory(6) | kStreamedSpectrum | kPrefetchToL2>(86),
      unstaged<float, 20, 32, 1, kRebuiltTwiddles | kStreamedSpectrum | kPrefetchToL2>(145),
      unstaged<float, 24, 32, 1, in_shared_memory(4) | in_cluster_of(2) | kPrefetchToL2>(194),
      unstaged<float, 32, 32, 1,
               in_shared_memory(6) | in_cluster_of(2) | kStreamedSpectrum | kPrefetchToL2>(237),
      unstaged<float, 36, 32, 1,
               in_shared_memory(4) | in_cluster_of(3) | kStreamedSpectrum | kPrefetchToL2>(345),
      unstaged<float, 42, 32, 1,
               in_shared_memory(6) | in_cluster_of(3) | kStreamedSpectrum | kPrefetchToL2>(420),
      unstaged<float, 48, 32, 1,
               in_shared_memory(4) | in_cluster_of(4) | kStreamedSpectrum | kPrefetchToL2>(480),
  };
}

std::vector<SizeClass<double>> double_unstaged_classes() {
  constexpr int kOptions = in_shared_memory(8) | kStreamedSpectrum | kPrefetchToL2;
  return {
      unstaged<double, 8, 32, 1, kOptions>(90),
      unstaged<double, 12, 32, 1, kOptions | in_cluster_of(2)>(190),
      unstaged<double, 16, 32, 1, kOptions | in_cluster_of(2)>(240),
  };
}

}  // namespace lagwise::cuda
