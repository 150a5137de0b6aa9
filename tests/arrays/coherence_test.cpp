#include <complex>
#include <future>

#include "arrays/helpers.hpp"
#include "lagwise/pad.hpp"
#include "support/errors.hpp"

namespace lagwise::test {
namespace {

using testing::Each;
using Ints = Array<int, 2>;

constexpr Shape<2> kShape{5, 200};
constexpr Index kBytes = 4000;

Ints on_host(int first = 1, const Shape<2>& shape = kShape) {
  const std::vector<int> values = counting(shape.size(), first);
  return {Device::cpu(), View<const int, 2>(values, shape)};
}

class Coherence : public TrafficTest {
 protected:
  Ints on_device(int first = 1) {
    Ints array(device(), on_host(first));
    moved();
    return array;
  }
};
LAGWISE_TEST_ON(Coherence, accelerators());

TEST_P(Coherence, ZerosNeedNoCopyOnEitherSide) {
  const Ints zeros(kShape);
  EXPECT_FALSE(zeros.is_allocated_in(Memory::host()));
  Ints target = on_host();
  copy(device(), zeros.read(device()), target);
  EXPECT_EQ(moved(), Traffic{});
  EXPECT_THAT(elements_of(target), Each(0));
  moved();
  EXPECT_THAT(elements_of(zeros), Each(0));
  EXPECT_EQ(moved(), Traffic{});
  EXPECT_THAT(elements_of(Ints::pinned(device(), kShape)), Each(0));
}

TEST_P(Coherence, OnlyAStaleSideIsCopiedTo) {
  Ints array = on_host();
  array.read(device());
  array.read(device());
  array.read();
  EXPECT_EQ(moved(), (Traffic{kBytes, 0}));

  array.update(device());
  EXPECT_EQ(moved(), Traffic{});
  EXPECT_FALSE(array.is_current_in(Memory::host()));
  EXPECT_EQ(elements_of(array), counting(1000));
  array.read(device());
  EXPECT_EQ(moved(), (Traffic{0, kBytes}));

  array.update()(0, 0) = -7;
  EXPECT_EQ(elements_of(Ints(device(), array.read(device())))[0], -7);
  EXPECT_EQ(array.bytes_moved(), (Traffic{2 * kBytes, kBytes}));
}

TEST_P(Coherence, OverwriteCopiesNothingIn) {
  const Ints source = on_device(50);
  Ints array = on_host();
  copy(device(), source, array.overwrite(device()));
  EXPECT_EQ(moved(), Traffic{});
  EXPECT_EQ(elements_of(array), counting(1000, 50));

  array.update(device());
  moved();
  std::ranges::fill(array.overwrite().span(), 3);
  EXPECT_THAT(elements_of(array), Each(3));
  EXPECT_EQ(moved(), Traffic{});
}

TEST_P(Coherence, WorkOnTheGpuAllocatesNoHostSide) {
  const Ints wide = padded(device(), on_device(), {{1, 2}});
  const Ints back = cropped(device(), wide.clone(), {{1, 2}});
  EXPECT_EQ(moved(), Traffic{});
  std::vector<int> values(1000);
  copy(device(), back, View<int, 2>(values, kShape));
  EXPECT_EQ(values, counting(1000));
  EXPECT_FALSE(wide.is_allocated_in(Memory::host()));
  EXPECT_FALSE(back.is_allocated_in(Memory::host()));
}

TEST_P(Coherence, ClashingAccessesThrowAndChangeNothing) {
  Ints array = on_host();
  {
    const auto here = array.read();
    const auto there = array.read(device());
    EXPECT_TRUE(throws([&] { array.update(); }, ErrorCode::access_conflict, {"open for reading"}));
    EXPECT_TRUE(throws([&] { array.overwrite(device()); }, ErrorCode::access_conflict, {"write"}));
  }
  {
    const auto writing = array.update(device());
    EXPECT_TRUE(throws([&] { array.read(); }, ErrorCode::access_conflict, {"open for writing"}));
    EXPECT_TRUE(throws([&] { array.clone(); }, ErrorCode::access_conflict, {"read"}));
    EXPECT_TRUE(throws([&] { padded(device(), array, {{1, 1}}); }, ErrorCode::access_conflict, {}));
  }
  EXPECT_EQ(elements_of(array), counting(1000));
}

TEST_P(Coherence, AnOverwriteThatThrowsKeepsTheOldElements) {
  const Ints other = on_device(9000);
  const auto abandon = [&](Ints& array) {
    const auto access = array.overwrite(device());
    copy(device(), other, access);
    throw std::runtime_error("abandoned");
  };
  Ints filled = on_host();
  Ints zeros(kShape);
  EXPECT_THROW(abandon(filled), std::runtime_error);
  EXPECT_THROW(abandon(zeros), std::runtime_error);
  EXPECT_EQ(elements_of(Ints(device(), filled.read(device()))), counting(1000));
  EXPECT_THAT(elements_of(Ints(device(), zeros.read(device()))), Each(0));
}

TEST_P(Coherence, RunningOutOfMemoryGivesBothSizes) {
  Array<char, 1> huge({Index{1} << 42});
  EXPECT_TRUE(throws([&] { huge.update(device()); }, ErrorCode::out_of_memory,
                     {"4398046511104 bytes", "are free"}));
  EXPECT_TRUE(throws([&] { huge.read(device()); }, ErrorCode::out_of_memory, {}));
  EXPECT_EQ(elements_of(on_device()), counting(1000));
}

TEST_P(Coherence, StreamsWaitForEachOthersWritesAndReads) {
  const OtherStream first(device());
  const OtherStream second(device());
  const Ints old_values = on_device(1);
  const Ints new_values = on_device(5000);
  const Device streams[] = {device(), first.device, second.device};
  for (int turn = 0; turn < 3; ++turn) {
    Ints shared(kShape), seen(kShape), also_seen(kShape);
    copy(streams[turn], old_values, shared);
    copy(streams[(turn + 1) % 3], shared, seen);
    copy(streams[(turn + 2) % 3], shared, also_seen);
    copy(streams[turn], new_values, shared);
    EXPECT_EQ(elements_of(shared), counting(1000, 5000));
    EXPECT_EQ(elements_of(seen), counting(1000));
    EXPECT_EQ(elements_of(also_seen), counting(1000));
  }
}

TEST_P(Coherence, AnUploadWaitsForReadersOfTheOldElements) {
  Ints array = on_device();
  Ints seen(kShape);
  {
    const OtherStream gone(device());
    copy(gone.device, array, seen);
  }
  std::ranges::fill(array.overwrite().span(), 8);
  array.read(device());
  EXPECT_EQ(elements_of(seen), counting(1000));
}

TEST_P(Coherence, ManyThreadsReadWithOneUpload) {
  const Ints array = on_host();
  std::vector<std::future<bool>> readers(8);
  for (std::future<bool>& reader : readers) {
    reader = std::async(std::launch::async, [&] {
      const OtherStream own(device());
      return elements_of(Ints(own.device, array.read(own.device))) == counting(1000);
    });
  }
  for (std::future<bool>& reader : readers) EXPECT_TRUE(reader.get());
  EXPECT_EQ(array.bytes_moved(), (Traffic{kBytes, 0}));
}

TEST_P(Coherence, AnArrayMovesBetweenGpus) {
  const Device other = make_simulated_device();
  Ints array = on_device();
  copy(other, on_host(-5, {1, 200}), array.update(other).slice(0, 0, 1));
  std::vector<int> expected = counting(1000);
  std::iota(expected.begin(), expected.begin() + 200, -5);
  EXPECT_EQ(elements_of(Ints(device(), array.read(device()))), expected);
  EXPECT_FALSE(array.is_allocated_in(Memory::host()));
}

TEST_P(Coherence, HoldsAnyTriviallyCopyableType) {
  const std::vector<std::complex<double>> values{{1, 2}, {3, 4}, {5, 6}};
  EXPECT_EQ(elements_of(Array<std::complex<double>, 1>(device(), values).clone()), values);
  const std::vector<std::array<char, 3>> words{{'a', 'b', 'c'}, {'d', 'e', 'f'}};
  EXPECT_EQ(elements_of(Array<std::array<char, 3>, 1>(device(), words)), words);
}

TEST_P(Coherence, EmptyAndMovedArraysWork) {
  Ints empty({0, 7});
  EXPECT_EQ(empty.update(device()).size(), 0);
  EXPECT_EQ(Ints().read(device()).size(), 0);
  Ints array = on_device();
  const auto access = array.read();
  empty = std::exchange(array, {});
  EXPECT_EQ(array.clone().size(), 0);
  empty = {};
  EXPECT_EQ(access(4, 199), 1000);  // an access keeps the elements alive
}

TEST(Arrays, AFullGpuLeavesTheOperandsIntact) {
  const Device device = make_simulated_device();
  simulated(device)->set_capacity(kBytes + 100);
  const Ints source = on_host(70);
  Ints target = on_host();
  EXPECT_TRUE(throws([&] { pad(device, source, target, {{0, 0}}); }, ErrorCode::out_of_memory,
                     {"4000 bytes", "100 are free"}));
  EXPECT_EQ(elements_of(target), counting(1000));
  simulated(device)->set_capacity(2 * kBytes);
  pad(device, source, target, {{0, 0}});
  EXPECT_EQ(elements_of(target), counting(1000, 70));
}

TEST(Arrays, MemoryIsReturned) {
  const Device device = make_simulated_device();
  {
    Ints array = Ints::pinned(device, kShape);
    array.update();
    array.update(device);
    EXPECT_EQ(simulated(device)->bytes_in_use(), kBytes);
    EXPECT_EQ(simulated(device)->pinned_bytes_in_use(), kBytes);  // and no staging buffer
  }
  EXPECT_EQ(simulated(device)->bytes_in_use(), 0);
  EXPECT_EQ(simulated(device)->pinned_bytes_in_use(), 0);
}

TEST(Arrays, BadShapesAreRefused) {
  EXPECT_TRUE(throws([] { Ints({-1, 3}); }, ErrorCode::invalid_argument, {"[-1 x 3]"}));
  EXPECT_TRUE(throws([] { Ints({1 << 30, 1 << 30}); }, ErrorCode::limit_exceeded, {"2^48"}));
  Ints target({200, 5});
  EXPECT_TRUE(throws([&] { copy(Device::cpu(), on_host(), target); }, ErrorCode::shape_mismatch,
                     {"[5 x 200]", "[200 x 5]"}));
}

TEST(SimulatedGpuDeathTest, HostCodeCannotTouchItsMemory) {
  const Device device = make_simulated_device(1);
  Ints array(kShape);
  const auto access = array.update(device);
  EXPECT_DEATH(static_cast<volatile int&>(access(0, 0)) = 1, "");
}

}  // namespace
}  // namespace lagwise::test
