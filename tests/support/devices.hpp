// One suite runs on every device.
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "lagwise/device.hpp"

namespace lagwise::test {

/// "avx512", "avx2" and so on, as far as this processor runs them.
std::vector<std::string> instruction_sets();
/// "cuda", and "cuda_portable" for the kernels of cards before Hopper.
std::vector<std::string> gpus();
/// Both lists.
std::vector<std::string> tuned_devices();
/// "simulated" and "cuda": the devices with memory of their own.
std::vector<std::string> accelerators();
/// Those and "cpu", for what does not depend on the instruction set.
std::vector<std::string> kinds_of_device();

/// Also takes "reference". Nothing for a GPU that is not there.
std::optional<Device> make_device(const std::string& name, int threads = 0);

/// Skips where there is no GPU, unless LAGWISE_REQUIRE_GPU is set: then it fails.
class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  const Device& device() const { return *device_; }

 private:
  std::optional<Device> device_;
};

#define LAGWISE_TEST_ON(Suite, names)                           \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(names), \
                           [](const auto& test) { return test.param; })

}  // namespace lagwise::test
