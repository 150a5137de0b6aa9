// Small cases with known answers, and the mistakes that must be refused.
#include <gmock/gmock.h>

#include "correlate/oracle.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/signals.hpp"

namespace lagwise::test {
namespace {

using Floats = std::vector<float>;

auto near(const Floats& expected) {
  return testing::Pointwise(testing::FloatNear(1e-5F), expected);
}

class Definitions : public DeviceTest {
 protected:
  Floats run(const Floats& x, const Floats& h, const CorrelatorOptions& options = {}) const {
    return results_of(Correlator<float>(device(), h, {x.size()}, options), x);
  }
  Lags lags(Index samples, Index taps, const CorrelatorOptions& options) const {
    return Correlator<float>(device(), Floats(taps, 1), {samples}, options).lags();
  }
};

TEST_P(Definitions, NamedWindows) {
  EXPECT_THAT(run({1, 2, 3}, {1, 10}), near({10, 21, 32, 3}));
  EXPECT_EQ(lags(3, 2, {}), Lags(-1, 2));
  EXPECT_THAT(run({1, 2, 3}, {1, 10}, {.lags = Lags::same()}), near({10, 21, 32}));
  EXPECT_EQ(lags(3, 2, {.lags = Lags::same()}), Lags(-1, 1));
  EXPECT_THAT(run({1, 2, 3}, {1, 10}, {.lags = Lags::valid()}), near({21, 32}));
}

TEST_P(Definitions, Convolution) {
  constexpr Operation kConvolve = Operation::convolve;
  EXPECT_THAT(run({1, 2, 3}, {1, 10}, {.operation = kConvolve}), near({1, 12, 23, 30}));
  EXPECT_EQ(lags(3, 2, {.operation = kConvolve}), Lags(0, 3));
  EXPECT_THAT(run({1, 2, 3}, {1, 10}, {Lags::same(), kConvolve}), near({1, 12, 23}));
  EXPECT_THAT(run({1, 2, 3}, {1, 10}, {Lags::valid(), kConvolve}), near({12, 23}));
  EXPECT_THAT(run({1, 2, 3}, {1, 10}, {Lags::full(), kConvolve, true}), near({31, 12, 23}));
}

TEST_P(Definitions, InputsAreNeverSwapped) {
  EXPECT_THAT(run({1, 10}, {1, 2, 3}), near({3, 32, 21, 10}));
  EXPECT_THAT(run({1, 10}, {1, 2, 3}, {.lags = Lags::same()}), near({32, 21}));
  EXPECT_TRUE(throws([&] { run({1, 10}, {1, 2, 3}, {.lags = Lags::valid()}); },
                     ErrorCode::shape_mismatch, {"3 samples", "trace of 2", "never swapped"}));
}

TEST_P(Definitions, LagsBeyondTheOverlapAreExactlyZero) {
  EXPECT_EQ(run({1, 2, 3}, {1, 10}, {.lags = {-3, 4}}), Floats({0, 0, 10, 21, 32, 3, 0, 0}));
  EXPECT_EQ(run({1, 2, 3}, {1, 10}, {.lags = {50, 52}}), Floats(3, 0));
  const Floats wide = run(noise<float>(3000, 1), noise<float>(900, 2), {.lags = {-1000, 3100}});
  EXPECT_EQ(Floats(wide.begin(), wide.begin() + 101), Floats(101, 0));
  EXPECT_EQ(Floats(wide.end() - 101, wide.end()), Floats(101, 0));
  EXPECT_NE(wide[101], 0);
}

TEST_P(Definitions, OnlyCircularModeWrapsRound) {
  EXPECT_THAT(run({1, 0, 0, 0}, {1, 2}, {.lags = {0, 3}}), near({1, 0, 0, 0}));
  EXPECT_THAT(run({1, 0, 0, 0}, {1, 2}, {.circular = true}), near({1, 0, 0, 2}));
  EXPECT_THAT(run({1, 2}, {1, 10, 100}, {.lags = {-1, 2}, .circular = true}),
              near({212, 121, 212, 121}));
}

TEST_P(Definitions, Scales) {
  const auto at_lag_0 = [&](const Floats& x, Scale scale) {
    return run(x, {3, 4}, {.lags = {0, 0}, .scale = scale});
  };
  EXPECT_THAT(at_lag_0({6, 8}, Scale::norm), near({10}));
  EXPECT_THAT(at_lag_0({6, 8}, Scale::energy), near({2}));
  EXPECT_THAT(at_lag_0({6, 8}, Scale::coefficient), near({1}));
  EXPECT_THAT(at_lag_0({6, 8, 24}, Scale::coefficient), near({10.0F / 26}));
  EXPECT_EQ(at_lag_0({0, 0}, Scale::coefficient), Floats{0});
  for (const Scale scale : {Scale::norm, Scale::energy, Scale::coefficient}) {
    EXPECT_EQ(run({1, 2}, {0, 0}, {.scale = scale}), Floats(3, 0));
  }
}

TEST_P(Definitions, NotFiniteStaysInItsRow) {
  const Correlator<float> correlator(device(), Floats{1, 1}, {5});
  const Floats results = results_of(correlator, Floats{1, NAN, 1, 1, 1, 1, 1, 1, 1, 1}, 2);
  EXPECT_THAT(Floats(results.begin() + 6, results.end()), near({1, 2, 2, 2, 2, 1}));
  const Floats exact{1, NAN, NAN, 2, 2, 1};
  for (int k = 0; k < 6; ++k)
    EXPECT_TRUE(!std::isfinite(results[k]) || results[k] == exact[k]) << k;
}

TEST_P(Definitions, OneTraceWithSevenFiltersGivesSevenRows) {
  const Floats filters{1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0, 0, 1};
  const Correlator<float> bank(device(), View<const float, 2>(filters, {7, 2}), {2},
                               {.lags = {0, 0}});
  EXPECT_EQ(bank.result_shape(1), Shape<2>(7, 1));
  EXPECT_THAT(results_of(bank, Floats{10, 7}), near({10, 20, 30, 40, 50, 60, 7}));
  EXPECT_TRUE(throws([&] { results_of(bank, Floats(6), 3); }, ErrorCode::shape_mismatch,
                     {"[3 x 2]", "[7 x 2]"}));
}

TEST_P(Definitions, NoTracesGiveAnEmptyResultOfTheRightWidth) {
  const Correlator<float> correlator(device(), Floats{1, 10}, {3});
  EXPECT_EQ(correlator.result_shape(0), Shape<2>(0, 4));
  EXPECT_NO_THROW(correlator(View<const float, 2>({}, {0, 3}), View<float, 2>({}, {0, 4})));
}

TEST_P(Definitions, WrongShapesAreNamed) {
  const Correlator<float> correlator(device(), Floats{1, 10}, {3});
  Floats traces(6);
  Floats results(8);
  EXPECT_TRUE(
      throws([&] { correlator(View<float, 2>(traces, {2, 3}), View<float, 2>(results, {4, 2})); },
             ErrorCode::shape_mismatch, {"[2 x 4]", "[4 x 2]"}));
  EXPECT_TRUE(
      throws([&] { correlator(View<float, 2>(traces, {3, 2}), View<float, 2>(results, {2, 4})); },
             ErrorCode::shape_mismatch, {"[3 x 3]", "[3 x 2]"}));
}

TEST_P(Definitions, OverlappingInputAndOutputIsRefused) {
  const Correlator<float> correlator(device(), Floats{1, 10}, {3}, {.lags = Lags::same()});
  Floats memory(9);
  const View<float, 2> rows(memory, {3, 3});
  EXPECT_TRUE(throws([&] { correlator(rows, rows); }, ErrorCode::access_conflict, {"overlap"}));
  EXPECT_TRUE(throws([&] { correlator(rows.slice(0, 0, 2), rows.slice(0, 1, 3)); },
                     ErrorCode::access_conflict, {"overlap"}));
}

TEST_P(Definitions, BadArgumentsAreRefused) {
  EXPECT_TRUE(throws([&] { run({1}, {}); }, ErrorCode::invalid_argument, {"filter"}));
  EXPECT_TRUE(throws([&] { lags(0, 1, {}); }, ErrorCode::invalid_argument, {"trace"}));
  EXPECT_TRUE(
      throws([&] { lags(5, 1, {.lags = {3, 2}}); }, ErrorCode::invalid_argument, {"3 to 2"}));
  EXPECT_TRUE(throws([&] { lags(Index{1} << 50, 1, {}); }, ErrorCode::limit_exceeded, {"limit"}));
  EXPECT_TRUE(throws([&] { lags(5, 1, {.lags = {0, std::numeric_limits<Index>::max()}}); },
                     ErrorCode::limit_exceeded, {"limit"}));
}

TEST_P(Definitions, EndsSetOnANamedWindowAreNotIgnored) {
  CorrelatorOptions options;
  options.lags.last = 3;
  EXPECT_TRUE(throws([&] { lags(5, 2, options); }, ErrorCode::invalid_argument, {"named window"}));
}

TEST(CorrelatorDeathTest, WorksInTheDestructorOfAStaticObject) {
  struct FinalCall {
    Correlator<float> correlator{Device::cpu(1), Floats(20'000, 1), {30'000}, {Lags::valid()}};
    float run() const { return results_of(correlator, Floats(30'000, 1))[0]; }
    ~FinalCall() { std::_Exit(std::abs(run() - 20'000) < 1 ? 0 : 1); }
  };
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_EXIT(
      {
        static const FinalCall call;
        call.run();
        std::exit(2);
      },
      testing::ExitedWithCode(0), "");
}

std::vector<std::string> every_device() {
  std::vector<std::string> names = tuned_devices();
  names.emplace_back("reference");
  return names;
}

LAGWISE_TEST_ON(Definitions, every_device());

}  // namespace
}  // namespace lagwise::test
