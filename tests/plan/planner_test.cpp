// The lag algebra and the cost model, with made-up prices.
#include <gmock/gmock.h>

#include <cmath>
#include <string>

#include "plan/correlation/cost_model.hpp"
#include "plan/correlation/lag_algebra.hpp"
#include "plan/device_choice.hpp"
#include "support/errors.hpp"

namespace lagwise::detail {
namespace {

// Multiples of 500 up to 50,000 points at n log n, and a cyclic transform of 4,096.
CorrelationPlan plan_for(Index samples, Index taps, const CorrelatorOptions& options = {}) {
  std::vector<Transform> transforms;
  for (Index length = 500; length <= 50'000; length += 500) {
    transforms.push_back({length, false, 100 + length * std::log2(length)});
    if (length == 4000) transforms.push_back({4096, true, 100 + 4096 * 12});
  }
  const Prices prices{transforms,
                      [](const auto& p) { return static_cast<double>(p.taps_met() * p.lags); }, 1};
  return choose_plan(reduce(samples, taps, options).problem, prices, options);
}

TEST(LagAlgebra, TapsThatMeetNoSampleAreDropped) {
  const Reduction reduction = reduce(10, 1000, {.lags = {-500, -495}});
  EXPECT_EQ(reduction.first_tap, 495);
  EXPECT_EQ(reduction.problem.taps, 15);
  EXPECT_EQ(reduction.problem.first_lag, -5);
}

TEST(LagAlgebra, LagsOutsideTheOverlapAreNotComputed) {
  const CorrelationProblem problem = reduce(10, 3, {.lags = {-100, 100}}).problem;
  EXPECT_EQ(problem.outputs, 201);
  EXPECT_EQ(problem.leading_zeros, 98);
  EXPECT_EQ(problem.lags, 12);
}

TEST(LagAlgebra, AFilterOfAnySizeIsScaledExactly) {
  for (const double size : {1e-310, 1.0, 1e307}) {
    const Filter filter = reduce_filter({3 * size, -size}, reduce(5, 2, {}), {});
    EXPECT_EQ(std::ldexp(filter.taps[0], filter.exponent), 3 * size);
    EXPECT_THAT(filter.taps[0] - filter.taps[1],
                testing::AllOf(testing::Ge(1.0 / 32), testing::Lt(1.0 / 16)));
  }
}

TEST(CostModel, ValidLagsNeedNoPadding) {
  const CorrelationPlan plan = plan_for(7500, 5001, {.lags = Lags::valid()});
  EXPECT_EQ(plan.method, Method::one_transform);
  EXPECT_EQ(plan.transform.length, 7500);
  EXPECT_EQ(plan_for(7501, 5001, {.lags = Lags::valid()}).transform.length, 8000);
}

TEST(CostModel, EachMethodHasItsPlace) {
  EXPECT_EQ(plan_for(100'000, 5).method, Method::direct);
  EXPECT_EQ(plan_for(100'000, 99'999, {.lags = Lags::valid()}).method, Method::direct);
  EXPECT_EQ(plan_for(100'000, 200).method, Method::overlap_save);
  EXPECT_EQ(plan_for(1'000'000, 999'000, {.lags = Lags::valid()}).method, Method::partitioned);
}

TEST(CostModel, ACyclicTransformServesOnlyItsOwnLength) {
  EXPECT_TRUE(plan_for(4096, 4096, {.circular = true}).transform.cyclic);
  EXPECT_FALSE(plan_for(4096, 4096).transform.cyclic);
  EXPECT_EQ(plan_for(4095, 4095, {.circular = true}).transform.length, 8500);
}

TEST(CostModel, WindowsThatMissAShortTraceAreSkipped) {
  const CorrelationPlan plan = plan_for(1000, 100'000'000);
  ASSERT_EQ(plan.method, Method::partitioned);
  for (const Index segment : {Index{0}, plan.segments / 2, plan.segments - 1}) {
    const IndexRange live = plan.live_partitions(segment, 1000);
    EXPECT_THAT(live.end - live.begin, testing::AllOf(testing::Ge(1), testing::Le(6)));
  }
}

TEST(CostModel, AnImpossibleMethodIsRefused) {
  EXPECT_TRUE(test::throws([] { plan_for(60'000, 10, {.method = Method::one_transform}); },
                           ErrorCode::invalid_argument, {"60000"}));
}

TEST(Explain, NamesTheMethodAndItsLength) {
  const Correlator<float> correlator(Device::cpu(), std::vector<float>(5001, 1), {7501},
                                     {.lags = {0, 2500}});
  EXPECT_EQ(correlator.method(), Method::one_transform);
  const std::string text = correlator.explain();
  EXPECT_THAT(text, testing::HasSubstr("one transform"));
  // Any length will do that holds the trace, and is shorter than full padding.
  EXPECT_THAT(std::stoi(text.substr(text.find_first_of("123456789", text.find("transform")))),
              testing::AllOf(testing::Ge(7501), testing::Lt(7501 + 5000)));
}

TEST(DeviceChoice, HostDataGoesToAGpuOnlyIfThereIsMuchWorkForEachByte) {
  const HostJob survey{1e7, 40'000, 16};
  EXPECT_LT(seconds_on_cpu(survey, 4000), seconds_on_gpu(survey, 15));
  EXPECT_GT(seconds_on_cpu(survey, 100'000), seconds_on_gpu(survey, 400));
  const HostJob shot{500, 40'000, 16};
  EXPECT_LT(seconds_on_cpu(shot, 100'000), seconds_on_gpu(shot, 400));
  EXPECT_TRUE(Correlator<float>::fastest_device({500, 7501}, 5001).memory().is_host());
}

}  // namespace
}  // namespace lagwise::detail
