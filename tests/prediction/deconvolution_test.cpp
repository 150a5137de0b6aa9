#include "lagwise/deconvolution.hpp"

#include <gmock/gmock.h>

#include "lagwise/array.hpp"
#include "prediction/traces.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace lagwise::test {
namespace {

using enum TraceStatus;
using testing::ElementsAre;

template <class T>
struct Outcome {
  Outcome(const Device& device, View<T, 2> traces, Index length, const DeconOptions& options = {})
      : results(traces.shape()),
        operators({traces.shape(0), length + 1}),
        status(Shape<1>(traces.shape(0))) {
    Deconvolver<T>(device, length, options)(traces, results.view(),
                                            {status.view(), operators.view()});
  }

  Block<T, 2> results;
  Block<double, 2> operators;
  Block<TraceStatus, 1> status;
};

class Decon : public DeviceTest {
 protected:
  template <class T>
  void expect_reference(Index samples, Index length, const DeconOptions& options) const {
    SCOPED_TRACE(testing::Message()
                 << samples << " samples, length " << length << ", gap " << options.gap);
    auto traces = ringing<T, 2>({2, samples}, samples);
    const Outcome<T> got(device(), traces.view(), length, options);
    const Outcome<T> expected(Device::reference(), traces.view(), length, options);
    EXPECT_THAT(got.status.values, ElementsAre(fine, fine));
    EXPECT_LT(worst_error(got.operators.values, expected.operators.values), 1e-11);
    EXPECT_LT(worst_error(got.results.values, expected.results.values),
              sizeof(T) == 4 ? 3e-6 : 1e-11);
  }

  // Scaling by a power of two is exact, so it must change nothing but the exponents.
  template <class T>
  void expect_any_amplitude(int exponent, Index length) const {
    auto traces = ringing<T, 2>({1, 1500}, 3);
    for (T& sample : traces.values) sample = std::round(16 * sample);
    Outcome<T> expected(device(), traces.view(), length);
    scale(traces.view()[0], exponent);
    scale(expected.results.view()[0], exponent);
    const Outcome<T> got(device(), traces.view(), length);
    EXPECT_THAT(got.status.values, ElementsAre(fine)) << exponent;
    EXPECT_EQ(got.operators.values, expected.operators.values) << exponent;
    for (Index t = 0; t < 1500; ++t) {
      ASSERT_NEAR(got.results.values[t], expected.results.values[t],
                  std::numeric_limits<T>::denorm_min())
          << exponent;
    }
  }
};

TEST_P(Decon, GivesTheWorkedExample) {
  std::vector<double> trace{2, 1, 0};
  const Outcome<double> got(device(), View<double, 2>(trace, {1, 3}), 1, {.prewhitening = 0});
  EXPECT_LT(worst_error(got.operators.values, {1, -0.4}), 1e-15);
  EXPECT_LT(worst_error(got.results.values, {2, 0.2, -0.4}), 1e-15);
}

TEST_P(Decon, TakesALongTraceInBlocksAlsoInPlace) {
  constexpr Index kSamples = 600'011;
  expect_reference<float>(kSamples, 6, {.gap = 2, .window = DesignWindow{1000, 550'000}});
  auto traces = ringing<double, 2>({1, kSamples}, 5);
  const Outcome<double> apart(device(), traces.view(), 6);
  Deconvolver<double>(device(), 6)(traces.view(), traces.view());
  EXPECT_TRUE(traces.values == apart.results.values);
}

TEST_P(Decon, MatchesTheReference) {
  Random random(1);
  for (int round = 0; round < 40; ++round) {
    const Index samples = random.between(1, round < 10 ? 40 : 1300);
    const Index length = random.between(1, round % 2 == 0 ? 20 : 170);
    DeconOptions options{.gap = round % 3 == 0 ? 1 : random.between(1, length)};
    if (round % 4 == 1) {
      const Index first = random.between(0, samples - 1);
      options.window = {first, random.between(first, samples - 1)};
    }
    expect_reference<float>(samples, length, options);
    expect_reference<double>(samples, length, options);
  }
}

TEST_P(Decon, MatchesTheReferenceWithLongOperatorsAndTraces) {
  expect_reference<float>(2501, 80, {});
  expect_reference<float>(1500, 450, {});
  expect_reference<double>(12000, 330, {.gap = 7});
  expect_reference<double>(3000, 2400, {.gap = 2200, .window = {{100, 2900}}});
}

// The reference's elimination would take too long, so this checks the equations themselves.
TEST_P(Decon, SolvesThousandsOfUnknowns) {
  constexpr Index kSamples = 4000;
  constexpr Index kLength = 2500;
  auto traces = ringing<double, 2>({2, kSamples}, 8);
  for (const Index gap : {1, 9}) {
    Outcome<double> got(device(), traces.view(), kLength, {.gap = gap});
    const View<double, 1> x = traces.view()[1];
    const View<double, 1> taps = got.operators.view()[1];
    std::vector<double> r(kLength + 1);
    for (Index k = 0; k <= kLength; ++k) {
      for (Index t = k; t < kSamples; ++t) r[k] += x[t] * x[t - k];
    }
    r[0] *= 1.001;
    for (Index i = gap; i <= kLength; i += 7) {
      double equation = 0;
      double sample = 0;
      for (Index j = 0; j <= kLength; ++j) {
        equation += taps[j] * r[std::abs(i - j)];
        if (j <= i + 1000) sample += taps[j] * x[i + 1000 - j];
      }
      ASSERT_NEAR(equation / r[0], 0, 1e-12) << i;
      ASSERT_NEAR(got.results.view()(1, i + 1000), sample, 1e-11) << i;
    }
  }
}

TEST_P(Decon, TakesAnyAmplitude) {
  for (const Index length : {30, 600}) {
    for (const int exponent : {-149, -100, 119}) expect_any_amplitude<float>(exponent, length);
    for (const int exponent : {-1074, -700, 1015}) expect_any_amplitude<double>(exponent, length);
  }
}

TEST_P(Decon, PassesDeadAndFailedTracesThrough) {
  auto traces = ringing<float, 2>({7, 400}, 4);
  const View<float, 2> x = traces.view();
  fill(x[1].slice(0, 0, 390), -0.0F);
  x(2, 399) = std::numeric_limits<float>::quiet_NaN();
  x(3, 5) = -std::numeric_limits<float>::infinity();
  for (int t = 0; t < 400; ++t) x(4, t) = std::exp(-(t - 200.0F) * (t - 200.0F) / 400);
  fill(x[5], 3e38F);
  x(5, 395) = -3e38F;
  const DeconOptions options{.window = {{0, 380}}, .prewhitening = 0};
  Outcome<float> got(device(), x, 60, options);
  EXPECT_THAT(got.status.values,
              ElementsAre(fine, dead, not_finite, not_finite, singular, not_finite, fine));
  for (Index row = 1; row <= 5; ++row) EXPECT_TRUE(same_bits(got.results.view()[row], x[row]));
  EXPECT_THAT(std::span(got.operators.values).subspan(4 * 61 + 1, 60), testing::Each(0));

  // Without a status to write to, it throws, but only once the others are done.
  Array<float, 2> in_place(device(), x);
  const Deconvolver<float> deconvolve(device(), 60, options);
  EXPECT_TRUE(throws([&] { deconvolve(in_place, in_place); }, ErrorCode::bad_data,
                     {"4 of 7", "trace 2", "not finite"}));
  const auto after = in_place.update();
  for (Index row = 0; row < 7; ++row) EXPECT_TRUE(same_bits(after[row], got.results.view()[row]));
  EXPECT_TRUE(throws([&] { deconvolve(x.slice(0, 4, 5), x.slice(0, 4, 5)); },
                     ErrorCode::not_positive_definite, {"trace 0", "prewhitening"}));
  EXPECT_NO_THROW(deconvolve(x.slice(0, 0, 2), x.slice(0, 0, 2)));
}

TEST_P(Decon, BitsDependOnlyOnTheTrace) {
  for (const Index length : {37, 400}) {
    constexpr Index kCount = 150;
    constexpr Index kSamples = 1203;
    auto traces = ringing<float, 2>({kCount, kSamples}, 5);
    scale(traces.view()[10], 40);
    traces.view()(12, 3) = std::numeric_limits<float>::quiet_NaN();
    Outcome<float> all(*make_device(GetParam(), 3), traces.view(), length, {.gap = 3});
    for (const Index row : {0, 11, 13, 149}) {
      Outcome<float> alone(*make_device(GetParam(), 1), traces.view().slice(0, row, row + 1),
                           length, {.gap = 3});
      EXPECT_TRUE(same_bits(alone.results.view()[0], all.results.view()[row]));
    }

    // In place, column-major and backwards, in the device's own memory.
    const auto turn = [](View<float, 2> view) { return view.transposed().reversed(1); };
    Array<float, 2> columns({kSamples, kCount});
    const auto access = columns.overwrite(device());
    copy(device(), traces.view(), turn(access));
    Deconvolver<float>(device(), length, {.gap = 3})(turn(access), turn(access),
                                                     {.status = all.status.view()});
    copy(device(), turn(access), traces.view());
    for (Index row = 0; row < kCount; ++row) {
      ASSERT_TRUE(same_bits(traces.view()[row], all.results.view()[row])) << row;
    }
  }
}

TEST_P(Decon, TakesEmptyBatchesAndTraces) {
  EXPECT_TRUE(Outcome<float>(device(), View<float, 2>({}, {0, 9}), 4).results.values.empty());
  EXPECT_THAT(Outcome<float>(device(), View<float, 2>({}, {2, 0}), 4).status.values,
              ElementsAre(dead, dead));
}

LAGWISE_TEST_ON(Decon, tuned_devices());

TEST(DeconArguments, AreChecked) {
  using enum ErrorCode;
  auto traces = ringing<float, 2>({3, 50}, 6);
  const View<float, 2> x = traces.view();
  const auto run = [&](Index length, const DeconOptions& options) {
    return [=] { Deconvolver<float>(Device::cpu(), length, options)(x, x); };
  };
  EXPECT_TRUE(throws(run(0, {}), invalid_argument, {"length", "got 0"}));
  EXPECT_TRUE(throws(run(20000, {}), limit_exceeded, {"16384"}));
  EXPECT_TRUE(throws(run(5, {.gap = 0}), invalid_argument, {"gap"}));
  EXPECT_TRUE(throws(run(5, {.gap = 6}), invalid_argument, {"gap"}));
  EXPECT_TRUE(throws(run(5, {.window = {{9, 8}}}), invalid_argument, {"9 to 8"}));
  EXPECT_TRUE(throws(run(5, {.window = {{0, 50}}}), shape_mismatch, {"ends are included"}));
  EXPECT_TRUE(throws(run(5, {.prewhitening = std::nan("")}), invalid_argument, {"prewhitening"}));

  const Deconvolver<float> deconvolve(Device::cpu(), 5);
  Array<double, 2> operators({3, 5});
  EXPECT_TRUE(
      throws([&] { deconvolve(x, x.slice(0, 0, 2)); }, shape_mismatch, {"[3 x 50]", "[2 x 50]"}));
  EXPECT_TRUE(
      throws([&] { deconvolve(x, x, {.operators = operators}); }, shape_mismatch, {"[3 x 6]"}));
  EXPECT_TRUE(throws([&] { deconvolve(x.slice(1, 0, 49), x.slice(1, 1, 50)); }, access_conflict,
                     {"overlaps"}));
}

}  // namespace
}  // namespace lagwise::test
