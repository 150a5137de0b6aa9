#include "support/pad_race.hpp"

int main() {
  using namespace lagwise;
  using namespace lagwise::bench;
  if (Device::cuda_count() == 0) {
    std::puts("skipped: this needs a GPU");
    return 77;
  }
  const Device gpu = Device::cuda();
  std::puts(gpu.name().c_str());
  const PadResult few = race_pad<float>(gpu, {500, 64, 64}, 1, Fill::zero, 200);
  std::puts("one call, and the wait for it:");
  race_pad<float>(gpu, {500, 64, 64}, 1, Fill::zero, 1);
  std::puts("large batches:");
  const PadResult many = race_pad<float>(gpu, {50'000, 64, 64}, 1, Fill::zero, 5);
  const bool right = race_other_pads(gpu, 64'000'000, 10) && few.right && many.right;
  return right && few.seconds < 10e-6 && many.of_copy >= 0.85 ? 0 : 1;
}
