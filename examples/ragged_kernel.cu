// Uses a vector<vector<vector<int2>>> in a kernel, and builds another table without the host.
#include <cstdio>
#include <lagwise/lagwise.hpp>

using namespace lagwise;

// Neuron j of layer i has j + 1 links.
__global__ void count(View<int, 1> neurons, View<int, 1> links) {
  neurons[blockIdx.x] = blockDim.x;
  links[blockIdx.x * blockDim.x + threadIdx.x] = threadIdx.x + 1;
}

__global__ void connect(RaggedView<int2, 3> table) {
  const auto links = table[blockIdx.x][threadIdx.x];
  for (int k = 0; k < links.size(); ++k) links[k] = {k, 10 * k};
}

__global__ void sum_weights(RaggedView<const int2, 3> table, View<int, 1> sums) {
  const auto layer = table[blockIdx.x];
  for (Index j = threadIdx.x; j < layer.size(); j += blockDim.x) {
    for (const int2 link : layer[j]) atomicAdd(&sums[blockIdx.x], link.y);
  }
}

int main() {
  if (Device::cuda_count() == 0) {
    std::puts("skipped: this needs a GPU");
    return 77;
  }
  const Device gpu = Device::cuda();

  const std::vector<std::vector<std::vector<int2>>> nested{{{{0, 1}, {1, 2}}, {}}, {}, {{{0, 4}}}};
  const Ragged<int2, 3> uploaded(nested);

  Array<int, 1> neurons({3}), links({3 * 4});
  count<<<3, 4>>>(neurons.overwrite(gpu), links.overwrite(gpu));
  auto built = Ragged<int2, 3>::from_counts(gpu, {neurons, links});
  connect<<<3, 4>>>(built.overwrite(gpu));

  Array<int, 1> sums({3});
  sum_weights<<<3, 32>>>(uploaded.read(gpu), sums.update(gpu));
  sum_weights<<<3, 32>>>(built.read(gpu), sums.update(gpu));
  const auto total = sums.read();
  std::printf("weights of each layer: %d %d %d\n", total[0], total[1], total[2]);
  return total[0] == 103 && total[1] == 100 && total[2] == 104 ? 0 : 1;
}
