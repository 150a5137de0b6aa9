#include <numbers>

#include "rows/pairs.hpp"
#include "support/bits.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace lagwise::test {
namespace {

template <class T>
struct Found {
  Found(const Device& device, const Batch<T>& x, const Batch<T>& h, const DelayOptions& options)
      : lags(x.shape[0], -1), scores(x.shape[0], -1) {
    DelayEstimator<T>(device, {x.shape[1]}, {h.shape[1]}, options)(
        x.view(), h.view(), View<double, 1>(lags), View<T, 1>(scores));
  }

  std::vector<double> lags;
  std::vector<T> scores;
};

// A burst of tones up to `band` times the Nyquist frequency, sampled exactly at each delay.
template <class T>
Batch<T> bursts(const std::vector<double>& delays, double band) {
  Batch<T> rows(std::ssize(delays), 600, 0);
  rows.fill([&](Index row, Index i) {
    const double time = static_cast<double>(i) - 300 - delays[row];
    Random random(7);
    double sum = 0;
    for (int tone = 1; tone <= 40; ++tone) {
      sum += std::cos(std::numbers::pi * (band * tone / 40 * time + random.uniform()));
    }
    return sum * std::exp(-time * time / 3000);
  });
  return rows;
}

class Delays : public DeviceTest {
 protected:
  template <class T>
  void check_fractions(double band) const {
    std::vector<double> delays(41);
    for (int i = 0; i < 41; ++i) delays[i] = 1.73 * (i - 20);
    const Found<T> found(device(), bursts<T>(delays, band), bursts<T>({0}, band),
                         {.lags = {-50, 50}});
    for (int i = 0; i < 41; ++i) {
      EXPECT_NEAR(found.lags[i], delays[i], 0.002) << "band " << band;
      EXPECT_NEAR(found.scores[i], 1, 0.001) << "band " << band;
    }
  }
};
LAGWISE_TEST_ON(Delays, [] {
  std::vector<std::string> names = tuned_devices();
  names.emplace_back("reference");
  return names;
}());

TEST_P(Delays, AreFoundBetweenSamples) {
  for (const double band : {0.1, 0.5, 0.9}) {
    check_fractions<float>(band);
    check_fractions<double>(band);
  }
}

TEST_P(Delays, StayInsideTheWindow) {
  const Found<float> found(device(), bursts<float>({5.4, -3.3, 4.8}, 0.3), bursts<float>({0}, 0.3),
                           {.lags = {-3, 5}});
  EXPECT_EQ(found.lags[0], 5);
  EXPECT_EQ(found.lags[1], -3);
  EXPECT_NEAR(found.lags[2], 4.8, 0.002);
}

TEST_P(Delays, AbsoluteFindsAReversedCopy) {
  Batch<float> x = bursts<float>({7.25}, 0.6);
  x.scale(-1e30L);
  const Batch<float> h = bursts<float>({0}, 0.6);
  const Found<float> reversed(device(), x, h, {.absolute = true});
  EXPECT_NEAR(reversed.lags[0], 7.25, 0.002);
  EXPECT_NEAR(reversed.scores[0], -1, 0.001);
  const float plain = Found<float>(device(), x, h, {}).scores[0];
  EXPECT_TRUE(plain > 0 && plain < 0.9) << plain;
}

TEST_P(Delays, CircularOnesWrapRound) {
  const Batch<double> h(1, 256, 1);
  Batch<double> x(2, 256, 0);
  x.fill([&](Index row, Index i) { return h.values[(i + row) % 256]; });
  const Found<double> found(device(), x, h, {.circular = true});
  EXPECT_NEAR(found.lags[0], 0, 1e-6);
  EXPECT_NEAR(found.lags[1], 255, 1e-6);

  const Found<double> at_the_ends(device(), bursts<double>({-0.3, -0.7}, 0.5),
                                  bursts<double>({0}, 0.5), {.circular = true});
  EXPECT_NEAR(at_the_ends.lags[0], -0.3, 0.002);
  EXPECT_NEAR(at_the_ends.lags[1], 599.3, 0.002);
}

TEST_P(Delays, DeadAndNanRowsHaveNoLagAndHarmNoOther) {
  Batch<float> x = bursts<float>({1, 2, 3.5}, 0.5);
  const Batch<float> h = bursts<float>({0}, 0.5);
  std::fill_n(x.values.begin(), 600, 0.0F);
  x.target()(1, 17) = NAN;
  const Found<float> found(device(), x, h, {});
  EXPECT_TRUE(std::isnan(found.lags[0]) && std::isnan(found.lags[1]) &&
              std::isnan(found.scores[1]));
  EXPECT_EQ(found.scores[0], 0);
  const Found<float> alone(device(), bursts<float>({3.5}, 0.5), h, {});
  EXPECT_TRUE(same_bits(std::span(found.lags).last(1), alone.lags));
  EXPECT_TRUE(same_bits(std::span(found.scores).last(1), alone.scores));
}

TEST_P(Delays, APeakFarAlongALongTrace) {
  const Batch<float> h(1, 64, 1);
  Batch<float> x(2, 30'000, 2);
  x.fill([&](Index row, Index i) {
    const Index j = i - 29'000 + 12'000 * row;
    return j >= 0 && j < 64 ? h.values[j] : 0;
  });
  const Found<float> found(device(), x, h, {});
  EXPECT_NEAR(found.lags[0], 29'000, 0.002);
  EXPECT_NEAR(found.lags[1], 17'000, 0.002);
}

TEST(DelayEstimator, RefusesAWindowWithoutOverlap) {
  EXPECT_TRUE(throws([] { DelayEstimator<float>(Device::cpu(), {9}, {4}, {.lags = {9, 20}}); },
                     ErrorCode::invalid_argument, {"-3 to 8", "9 to 20"}));
}

}  // namespace
}  // namespace lagwise::test
