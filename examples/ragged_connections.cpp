// Brings a network's connections, a vector<vector<vector<Synapse>>>, to a GPU if there is one.
// ragged_kernel.cu uses such a table in a kernel, and builds one on the GPU.
#include <cstdio>
#include <lagwise/lagwise.hpp>

struct Synapse {
  int neuron, weight;
  bool operator==(const Synapse&) const = default;
};

int main() {
  using namespace lagwise;
  const Device device = Device::cuda_count() > 0 ? Device::cuda() : Device::cpu();
  const std::vector<std::vector<std::vector<Synapse>>> layers{
      {{{0, 10}, {1, 11}}, {}, {{2, 12}}}, {}, {{{0, 13}, {1, 14}, {2, 15}}}};

  Ragged<Synapse, 3> table(layers);
  {
    const auto on_device = table.update(device);  // pass this to your kernel
    std::printf("%ld layers on %s\n", on_device.size(), device.name().c_str());
  }

  const auto links = table.read();
  std::printf("layer 2, neuron 0 has %ld links\n", links[2][0].size());
  return links[2][0][1].weight == 14 && table.to_vectors() == layers ? 0 : 1;
}
