#include "support/ragged_race.hpp"

int main() {
  using lagwise::Device;
  const bool on_one_core = lagwise::bench::race_ragged(Device::cpu(1), 12'000);
  return lagwise::bench::race_ragged(Device::cpu(), 24'000) && on_one_core ? 0 : 1;
}
