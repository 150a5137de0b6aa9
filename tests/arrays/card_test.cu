// What only a real card can show.
#include <cuda_runtime.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lagwise/pad.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace lagwise::test {
namespace {

__global__ void write_late(View<int, 1> target, int value) {
  for (const long long start = clock64(); clock64() - start < 20'000'000;) {
  }
  target[0] = value;
}

class Card : public DeviceTest {};
LAGWISE_TEST_ON(Card, std::vector<std::string>{"cuda"});

TEST_P(Card, AUsersKernelIsWaitedForAfterItsStreamIsGone) {
  Array<int, 1> array({1}), seen({1});
  seen.update(device());
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  write_late<<<1, 1, 0, stream>>>(array.overwrite(device().on(stream)), 42);
  ASSERT_EQ(cudaStreamDestroy(stream), cudaSuccess);
  copy(device(), array, seen);
  EXPECT_EQ(seen.read()[0], 42);
}

TEST_P(Card, MemoryPinnedInPiecesIsStaged) {
  constexpr Index kHalf = 1 << 16;
  struct alignas(4096) Pages {
    char bytes[2 * kHalf] = {};
  };
  const auto pages = std::make_unique<Pages>();
  pages->bytes[2 * kHalf - 1] = 7;
  for (const Index start : {Index{0}, kHalf}) {
    ASSERT_EQ(cudaHostRegister(pages->bytes + start, kHalf, cudaHostRegisterDefault), cudaSuccess);
  }
  const Array<char, 1> array(device(), View<char, 1>(pages->bytes));
  EXPECT_EQ(array.read()[2 * kHalf - 1], 7);
  for (const Index start : {Index{0}, kHalf}) cudaHostUnregister(pages->bytes + start);
}

TEST_P(Card, DeviceMemoryLabelledAsTheHostsIsRefused) {
  Array<int, 1> array({4});
  const auto access = array.update(device());
  EXPECT_TRUE(throws([&] { Array<int, 1>(device(), View<int, 1>(access.span())); },
                     ErrorCode::invalid_argument, {"Memory::cuda(0)"}));
}

TEST_P(Card, PaddingPast32BitsReachesTheLastItem) {
  constexpr Index kSide = 46'340;
  const char mark = 5;
  for (const Shape<3>& shape : {Shape<3>(1, kSide, kSide), Shape<3>(kSide, 10, kSide / 10)}) {
    const auto last_of = [](View<char, 3> view) {
      for (int axis = 0; axis < 3; ++axis) view = view.reversed(axis).slice(axis, 0, 1);
      return view;
    };
    Array<char, 3> source(shape);
    copy(device(), View<const char, 3>({&mark, 1}, {1, 1, 1}), last_of(source.update(device())));
    Array<char, 3> target = padded(device(), source, {{1, 1}, {1, 1}}, Fill::edge);
    EXPECT_EQ((Array<char, 3>(device(), last_of(target.update(device()))).read()(0, 0, 0)), mark);
  }
}

TEST_P(Card, AMissingGpuAndAForkedChildGetTheReason) {
  EXPECT_TRUE(throws([] { Device::cuda(Device::cuda_count()); }, ErrorCode::device_unavailable,
                     {"no such GPU"}));
  const pid_t child = fork();
  if (child == 0) {
    const bool refused =
        throws([] { Device::cuda(); }, ErrorCode::device_unavailable, {"forked"}) &&
        throws([&] { device().synchronize(); }, ErrorCode::device_unavailable, {"forked"});
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace lagwise::test
