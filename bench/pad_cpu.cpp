#include "support/pad_race.hpp"

int main() {
  using namespace lagwise;
  using namespace lagwise::bench;
  bool right = true;
  for (const Device& cpu : {Device::cpu(1), Device::cpu()}) {
    std::puts(cpu.name().c_str());
    right &= race_pad<float>(cpu, {1, 2, 2}, 1, Fill::zero, 1000).right;
    right &= race_pad<float>(cpu, {500, 64, 64}, 1, Fill::zero, 10).right;
    right &= race_other_pads(cpu, 16'000'000, 1);
  }
  return right ? 0 : 1;
}
