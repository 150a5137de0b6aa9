#include "support/devices.hpp"

#include <cstdlib>

#include "cpu/backend.hpp"
#include "cuda/backend.hpp"
#include "support/simulated_gpu.hpp"

namespace lagwise::test {

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const cpu::InstructionSet set : cpu::supported_instruction_sets()) {
    names.push_back(cpu::name_of(set));
  }
  return names;
}

std::vector<std::string> gpus() { return {"cuda", "cuda_portable"}; }

std::vector<std::string> tuned_devices() {
  std::vector<std::string> names = instruction_sets();
  for (const std::string& gpu : gpus()) names.push_back(gpu);
  return names;
}

std::vector<std::string> accelerators() { return {"simulated", "cuda"}; }

std::vector<std::string> kinds_of_device() { return {"cpu", "simulated", "cuda"}; }

std::optional<Device> make_device(const std::string& name, int threads) {
  if (name == "reference") return Device::reference();
  if (name == "cpu") return Device::cpu(threads);
  if (name == "simulated") return make_simulated_device(threads);
  for (const cpu::InstructionSet set : cpu::supported_instruction_sets()) {
    if (cpu::name_of(set) == name) return Device(cpu::backend(set), nullptr, threads);
  }
  if (Device::cuda_count() == 0) return std::nullopt;
  const auto kernels = name == "cuda" ? cuda::Kernels::best : cuda::Kernels::portable;
  return Device(cuda::backend(0, kernels), nullptr, threads);
}

void DeviceTest::SetUp() {
  device_ = make_device(GetParam());
  if (device_) return;
  ASSERT_EQ(std::getenv("LAGWISE_REQUIRE_GPU"), nullptr) << "no GPU was found";
  GTEST_SKIP() << "no GPU";
}

}  // namespace lagwise::test
