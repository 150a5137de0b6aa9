// Opening cards that few machines have. The mocks follow CUDA 12's rule that cudaSetDevice opens a
// context, and that a call on a thread with none opens one on GPU 0.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include <array>
#include <cstdlib>
#include <thread>

#include "cuda/backend.hpp"
#include "lagwise/error.hpp"

namespace {

struct MockCard {
  int major = 9;
  int loaded_code = 90;  // 0 if the driver cannot load any
  bool has_pools = true;
  bool has_context = false;
};

// An open card stays open, so each test has its own. None should open the first.
enum Ordinal { kFirst, kSecond, kThird, kHopper, kOldCode, kNoCode, kNoPools };
std::array cards{MockCard{},
                 MockCard{},
                 MockCard{},
                 MockCard{},
                 MockCard{.major = 10, .loaded_code = 75},
                 MockCard{.loaded_code = 0},
                 MockCard{.has_pools = false}};

MockCard* bound_card() {
  CUcontext context = nullptr;
  cuCtxGetCurrent(&context);
  return reinterpret_cast<MockCard*>(context);
}

MockCard& card_in_use() {
  if (bound_card() == nullptr) cudaSetDevice(kFirst);
  return *bound_card();
}

}  // namespace

extern "C" {
cudaError_t __wrap_cudaGetDeviceCount(int* count) {
  *count = cards.size();
  return cudaSuccess;
}

cudaError_t __wrap_cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal) {
  properties->major = cards.at(ordinal).major;
  properties->multiProcessorCount = 132;
  properties->sharedMemPerBlockOptin = 227 << 10;
  properties->l2CacheSize = 50 << 20;
  properties->memoryPoolsSupported = cards.at(ordinal).has_pools ? 1 : 0;
  return cudaSuccess;
}

cudaError_t __wrap_cudaGetDeviceProperties_v2(cudaDeviceProp* properties, int ordinal) {
  return __wrap_cudaGetDeviceProperties(properties, ordinal);
}

cudaError_t __wrap_cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  *value = 2;
  return attribute == cudaDevAttrSingleToDoublePrecisionPerfRatio ? cudaSuccess
                                                                  : cudaErrorInvalidValue;
}

cudaError_t __wrap_cudaSetDevice(int ordinal) {
  cards.at(ordinal).has_context = true;
  cuCtxSetCurrent(reinterpret_cast<CUcontext>(&cards.at(ordinal)));
  return cudaSuccess;
}

cudaError_t __wrap_cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  attributes->ptxVersion = card_in_use().loaded_code;
  return attributes->ptxVersion == 0 ? cudaErrorUnsupportedPtxVersion : cudaSuccess;
}

cudaError_t __wrap_cudaMalloc(void** data, std::size_t) {
  *data = &card_in_use();
  return cudaSuccess;
}

cudaError_t __wrap_cudaFree(void* data) {
  EXPECT_EQ(data, &card_in_use());
  return cudaSuccess;
}
}

namespace lagwise::test {
namespace {

class MockCards : public testing::Test {
 protected:
  void SetUp() override {
    setenv("LAGWISE_CUDA_DRIVER", MOCK_DRIVER, 1);
    cuCtxSetCurrent(nullptr);
  }
};

std::vector<Index> transform_lengths(int ordinal, cuda::Kernels kernels) {
  std::vector<Index> lengths;
  const auto backend = cuda::backend(ordinal, kernels);
  for (const detail::Transform& transform : backend->engines<float>().correlation->transforms()) {
    lengths.push_back(transform.length);
  }
  return lengths;
}

TEST_F(MockCards, UsingOneOpensNoOtherEvenIfAnotherThreadFreesItsMemory) {
  detail::Block block = Device::cuda(kSecond).backend().accelerator()->allocate(8);
  std::thread([&] { block.reset(); }).join();
  EXPECT_TRUE(cards[kSecond].has_context);
  EXPECT_FALSE(cards[kFirst].has_context);
  EXPECT_EQ(bound_card(), nullptr);
}

TEST_F(MockCards, TheCallersOwnStaysCurrent) {
  cudaSetDevice(kThird);
  Device::cuda(kSecond).backend().accelerator()->allocate(8);
  EXPECT_EQ(bound_card(), &cards[kThird]);
}

TEST_F(MockCards, KernelsAreChosenByTheCodeThatWasLoaded) {
  using enum cuda::Kernels;
  EXPECT_EQ(transform_lengths(kOldCode, best), transform_lengths(kOldCode, portable));
  EXPECT_NE(transform_lengths(kHopper, best), transform_lengths(kHopper, portable));
}

// This is the error on which `auto` turns to the CPU.
TEST_F(MockCards, OneThatWouldFailLaterIsUnavailable) {
  using testing::HasSubstr, testing::Property;
  for (const auto& [ordinal, advice] :
       {std::pair(kNoCode, "update the driver"), std::pair(kNoPools, "memory pools")}) {
    EXPECT_THAT(
        [number = ordinal] { Device::cuda(number); },
        testing::Throws<Error>(testing::AllOf(Property(&Error::code, ErrorCode::device_unavailable),
                                              Property(&Error::what, HasSubstr(advice)))));
  }
}

}  // namespace
}  // namespace lagwise::test
