#pragma once

#include <gmock/gmock.h>

#include <numeric>
#include <vector>

#include "core/backend.hpp"
#include "lagwise/array.hpp"
#include "support/devices.hpp"
#include "support/simulated_gpu.hpp"

namespace lagwise {

inline void PrintTo(const Traffic& traffic, std::ostream* out) {
  *out << traffic.to_device << " bytes up and " << traffic.to_host << " down";
}

namespace test {

template <class T = int>
std::vector<T> counting(Index count, T first = 1) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// In row-major order, through the host side of the array.
template <class T, int Rank>
std::vector<T> elements_of(const Array<T, Rank>& array) {
  const auto access = array.read();
  return {access.span().begin(), access.span().end()};
}

/// A device on a stream of its own.
struct OtherStream {
  explicit OtherStream(const Device& gpu)
      : stream(gpu.backend().accelerator()->make_stream()), device(gpu.on(stream.get())) {}

  detail::OwnedStream stream;
  Device device;
};

class TrafficTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped() && !HasFatalFailure()) moved();
  }

  /// What has crossed the link since the last call. The simulated GPU must have counted the same.
  Traffic moved() {
    const Traffic now = device().bytes_moved();
    if (const SimulatedGpu* gpu = simulated(device())) {
      EXPECT_EQ(gpu->bytes_copied(), now);
    }
    const Traffic before = std::exchange(before_, now);
    return {now.to_device - before.to_device, now.to_host - before.to_host};
  }

 private:
  Traffic before_;
};

}  // namespace test
}  // namespace lagwise
