#include <gmock/gmock.h>

#include "lagwise/matching_filter.hpp"
#include "lagwise/ragged.hpp"
#include "prediction/traces.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace lagwise::test {
namespace {

using enum TraceStatus;
using testing::Each;
using testing::ElementsAre;
using Table = std::vector<std::vector<Link>>;

template <class T>
struct Outcome {
  Outcome(const MatchingFilter<T>& match, View<T, 3> inputs, View<T, 3> desired)
      : residuals(desired.shape()),
        filters(match.filters_shape(inputs.shape(0), inputs.shape(1))),
        status({desired.shape(0), desired.shape(1)}) {
    match.subtract(inputs, desired, residuals.view(), {status.view(), filters.view()});
  }

  Block<T, 3> residuals;
  Block<double, 3> filters;
  Block<TraceStatus, 2> status;
};

class Matching : public DeviceTest {
 protected:
  template <class T>
  void expect_reference(Index input_samples, Index samples, Index length, const Table& rows,
                        const MatchingOptions& options) const {
    SCOPED_TRACE(testing::Message()
                 << samples << " samples, length " << length << ", lag " << options.lag);
    auto inputs = ringing<T, 3>({2, 3, input_samples}, samples);
    auto desired = ringing<T, 3>({2, rows.size(), samples}, samples + 1);
    const Ragged<Link, 2> table(rows);
    const MatchingFilter<T> match(device(), length, table, options);
    const MatchingFilter<T> reference(Device::reference(), length, table, options);
    Outcome<T> got(match, inputs.view(), desired.view());
    const Outcome<T> expected(reference, inputs.view(), desired.view());
    const double tolerance = sizeof(T) == 4 ? 2e-7 : 1e-10;
    EXPECT_EQ(got.status.values, expected.status.values);
    EXPECT_LT(worst_error(got.filters.values, expected.filters.values), 1e-10);
    EXPECT_LT(worst_error(got.residuals.values, expected.residuals.values), tolerance);

    Block<T, 3> matched({2, rows.size(), samples + length});
    Block<T, 3> exact = matched;
    match.apply(inputs.view(), got.filters.view(), matched.view());
    reference.apply(inputs.view(), got.filters.view(), exact.view());
    EXPECT_LT(worst_error(matched.values, exact.values), tolerance);
  }
};

TEST_P(Matching, ShapesAWaveletIntoASpike) {
  std::vector<double> wavelet{2, 1};
  std::vector<double> spike{1, 0, 0};
  std::vector<double> filter(2);
  MatchingFilter<double>(device(), 2)
      .design(View<double, 2>(wavelet, {1, 2}), View<double, 2>(spike, {1, 3}),
              View<double, 2>(filter, {1, 2}));
  EXPECT_LT(worst_error(filter, {10.0 / 21, -4.0 / 21}), 1e-11);
}

TEST_P(Matching, PutsAnEarlyCopyBeforeTheLag) {
  auto inputs = ringing<float, 3>({1, 2, 300}, 1);
  Block<float, 3> desired({1, 1, 300});
  for (Index t = 0; t < 298; ++t) desired.values[t] = -2 * inputs.view()(0, 1, t + 2);
  const Outcome<float> got({device(), 5, {.lag = 3, .window = {{0, 297}}}}, inputs.view(),
                           desired.view());
  EXPECT_LT(worst_error(got.filters.values, {0, 0, 0, 0, 0, 0, -2, 0, 0, 0}), 1e-9);
}

TEST_P(Matching, MatchesTheReference) {
  const Table mixed{{{2, 4}, {0, 1}}, {}, {{1, 0}}, {{0, 2}, {1, 5}, {2, 3}}, {{1, 7}, {0, 6}}};
  Random random(2);
  for (int round = 0; round < 10; ++round) {
    const Index length = random.between(1, 24);
    const Index samples = random.between(200, 400);
    MatchingOptions options{.lag = random.between(-10, 30), .prewhitening = round % 2 * 0.01};
    if (round % 3 > 0) options.window = {random.between(0, 30), samples - random.between(1, 30)};
    expect_reference<float>(samples, samples, length, mixed, options);
    expect_reference<double>(samples - 20, samples, length, mixed, options);
  }
  expect_reference<double>(90, 90, 12, mixed, {.window = {{30, 41}}, .prewhitening = 0.1});
  expect_reference<float>(2700, 2700, 7, mixed, {.lag = 3});
  expect_reference<double>(1300, 1300, 150, {{{0, 0}, {2, 1}}},
                           {.lag = 40, .window = {{0, 500}}, .prewhitening = 1e-3});
}

TEST_P(Matching, AppliesLongFilters) {
  auto inputs = ringing<double, 3>({1, 2, 5000}, 1);
  auto filters = ringing<double, 3>({1, 2, 1300}, 2);
  Block<double, 3> got({1, 1, 5000});
  Block<double, 3> expected = got;
  MatchingFilter<double>(device(), 1300, {.lag = 77})
      .apply(inputs.view(), filters.view(), got.view());
  MatchingFilter<double>(Device::reference(), 1300, {.lag = 77})
      .apply(inputs.view(), filters.view(), expected.view());
  EXPECT_LT(worst_error(got.values, expected.values), 1e-13);
}

TEST_P(Matching, TakesChannelsOfAnyAmplitude) {
  auto inputs = ringing<double, 3>({1, 2, 300}, 3);
  auto desired = ringing<double, 3>({1, 1, 300}, 4);
  const MatchingFilter<double> match(device(), 9, {.lag = 4});
  Outcome<double> expected(match, inputs.view(), desired.view());
  scale(inputs.view()[0][0], -300);
  scale(inputs.view()[0][1], 1000);
  scale(desired.view()[0][0], 600);
  scale(expected.residuals.view()[0][0], 600);
  EXPECT_EQ(Outcome<double>(match, inputs.view(), desired.view()).residuals.values,
            expected.residuals.values);
}

TEST_P(Matching, PassesDeadAndFailedTracesThrough) {
  auto inputs = ringing<float, 3>({8, 2, 200}, 5);
  auto desired = ringing<float, 3>({8, 1, 200}, 6);
  const View<float, 3> x = inputs.view();
  const View<float, 3> d = desired.view();
  fill(x[0][0], 0);
  fill(x[1][0], 0);
  fill(x[1][1], 0);
  fill(d[2][0], 0);
  for (Index t = 0; t < 200; ++t) x(3, 1, t) = x(3, 0, t);
  x(4, 1, 199) = std::numeric_limits<float>::quiet_NaN();
  d(5, 0, 0) = std::numeric_limits<float>::infinity();
  scale(d[6][0], 100);
  scale(x[6][0].slice(0, 190, 200), 100);
  const MatchingFilter<float> match(device(), 6, {.window = {{0, 150}}, .prewhitening = 0});
  Outcome<float> got(match, x, d);
  EXPECT_THAT(got.status.values,
              ElementsAre(fine, dead, dead, singular, not_finite, not_finite, not_finite, fine));
  for (Index i = 1; i < 7; ++i) EXPECT_TRUE(same_bits(got.residuals.view()[i][0], d[i][0])) << i;
  EXPECT_THAT(std::span(got.filters.values).first(6), Each(0));
  EXPECT_THAT(std::span(got.filters.values).subspan(12, 60), Each(0));
  const Outcome<float> live(match, x.slice(0, 0, 1).slice(1, 1, 2), d.slice(0, 0, 1));
  for (Index j = 0; j < 6; ++j)
    EXPECT_NEAR(got.filters.values[6 + j], live.filters.values[j], 1e-13);

  Array<float, 3> in_place(device(), d);
  EXPECT_TRUE(throws([&] { match.subtract(x, in_place, in_place); },
                     ErrorCode::not_positive_definite, {"4 of 8", "trace 3"}));
  const auto after = in_place.update();
  for (Index i = 0; i < 8; ++i) EXPECT_TRUE(same_bits(after[i][0], got.residuals.view()[i][0]));
  EXPECT_EQ(Outcome<float>({device(), 6}, x, d).status.values[3], fine);
}

TEST_P(Matching, BitsDependOnlyOnTheItem) {
  constexpr Index kItems = 700;
  auto inputs = ringing<float, 3>({kItems, 3, 130}, 7);
  auto desired = ringing<float, 3>({kItems, 1, 130}, 8);
  scale(inputs.view()[10][0], 40);
  inputs.view()(12, 1, 3) = std::numeric_limits<float>::quiet_NaN();
  Outcome<float> all({*make_device(GetParam(), 2), 11, {.lag = 5}}, inputs.view(), desired.view());
  const MatchingFilter<float> match(*make_device(GetParam(), 1), 11, {.lag = 5});
  for (const Index item : {0, 11, 13, 699}) {
    // The channels are interleaved here, in the device's own memory.
    const Array<float, 2> samples(device(), inputs.view()[item].transposed());
    const auto access = samples.read(device());
    Block<double, 3> filters({1, 3, 11});
    Block<float, 2> residual({1, 130});
    match.subtract(access.transposed().as_batch(), desired.view()[item], residual.view(),
                   {.filters = filters.view()});
    EXPECT_TRUE(same_bits(filters.view()[0][2], all.filters.view()[item][2]));
    EXPECT_TRUE(same_bits(residual.view()[0], all.residuals.view()[item][0]));
  }
}

TEST_P(Matching, KeepsTracesAndEquationsOnTheDevice) {
  const Array<float, 3> inputs(device(), ringing<float, 3>({50, 2, 500}, 9).view());
  Array<float, 2> data(device(), ringing<float, 2>({50, 500}, 10).view());
  Array<TraceStatus, 1> status({50});
  const Traffic before = device().bytes_moved();
  MatchingFilter<float>(device(), 8).subtract(inputs, data, data, {.status = status});
  EXPECT_EQ(device().bytes_moved().to_host, before.to_host);
  EXPECT_LT(device().bytes_moved().to_device - before.to_device, 100);  // the table
  EXPECT_THAT(status.read().span(), Each(fine));
}

LAGWISE_TEST_ON(Matching, tuned_devices());

TEST(MatchingArguments, AreChecked) {
  using enum ErrorCode;
  auto inputs = ringing<float, 3>({4, 2, 50}, 11);
  auto desired = ringing<float, 3>({4, 2, 50}, 12);
  const View<float, 3> x = inputs.view();
  const auto run = [&](Index length, const Table& table, View<float, 3> residuals) {
    return [=, d = desired.view()] {
      MatchingFilter<float>(Device::cpu(), length, Ragged<Link, 2>(table))
          .subtract(x, d, residuals);
    };
  };
  const View<float, 3> d = desired.view();
  const Table crossed{{{1, 0}}, {{0, 1}}};
  EXPECT_NO_THROW(run(5, crossed, d)());
  EXPECT_TRUE(throws(run(5, crossed, x), access_conflict, {"residuals overlap"}));
  EXPECT_TRUE(
      throws(run(5, crossed, d.slice(2, 0, 9)), shape_mismatch, {"[4 x 2 x 50]", "[4 x 2 x 9]"}));
  EXPECT_TRUE(throws(run(51, crossed, d), shape_mismatch, {"51 taps", "has 50"}));
  EXPECT_TRUE(throws(run(5, {{{1, 0}}, {{0, 0}}}, d), invalid_argument, {"filter 0 is in two"}));
  EXPECT_TRUE(throws(run(5, {{{1, 0}}}, d), shape_mismatch, {"desired traces", "[4 x 1 x 50]"}));
  EXPECT_TRUE(throws(run(9000, {{{1, 0}, {0, 1}}}, d), limit_exceeded, {"16384"}));
  EXPECT_THROW(run(5, {{{2, 0}}, {{0, 1}}}, d)(), Error);
  EXPECT_THROW(run(5, {{{1, 0}}, {{0, 2}}}, d)(), Error);
}

}  // namespace
}  // namespace lagwise::test
