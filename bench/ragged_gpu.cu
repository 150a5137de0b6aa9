#include "support/ragged_race.hpp"

int main() {
  using lagwise::Device;
  if (Device::cuda_count() == 0) {
    std::puts("skipped: this needs a GPU");
    return 77;
  }
  return lagwise::bench::race_ragged(Device::cuda(), 100'000) ? 0 : 1;
}
