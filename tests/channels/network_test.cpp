#include <algorithm>
#include <cmath>

#include "lagwise/array.hpp"
#include "lagwise/network_matcher.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/signals.hpp"

namespace lagwise::test {
namespace {

/// Noise, in which template t is copied from lag 50 + 3 t. There is a gap on every channel.
template <class T>
struct Network {
  Network(Index count, Index channels, Index taps, Index samples)
      : templates({count, channels, taps}),
        moveouts({count, channels}),
        weights({count, channels}),
        values(noise<T>(channels * samples, 1)),
        record(values, {channels, samples}) {
    Random random(2);
    for (Index c = 0; c < channels; ++c) {
      std::fill_n(&record(c, samples / 2), samples / 8, c == 0 ? NAN : 3);
      for (Index t = 0; t < count; ++t) {
        const Index moveout = moveouts.update()(t, c) = random.between(-9, 12);
        weights.update()(t, c) =
            t == 1 && c == 0 ? 0 : static_cast<T>(0.6 + 0.4 * random.uniform());
        std::copy_n(&record(c, 50 + 3 * t + moveout), taps, &templates.update()(t, c, 0));
      }
    }
  }

  NetworkMatcher<T> on(const Device& device) const {
    return {device, templates, moveouts, {record.shape(1)}, weights};
  }

  Array<T, 3> templates;
  Array<Index, 2> moveouts;
  Array<T, 2> weights;
  std::vector<T> values;
  View<T, 2> record;
};

double median_of(std::vector<double> values) {
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

class Networks : public DeviceTest {
 protected:
  /// Enough for several blocks, but on a real card.
  Index samples() const { return GetParam() == "simulated" ? 1500 : 40'000; }

  template <class T>
  void check_scores(Index count, Index samples) const {
    const Network<T> network(count, 3, 16, samples);
    const NetworkMatcher<T> matcher = network.on(device());
    Array<T, 2> found(matcher.result_shape());
    matcher(network.record, found);

    const Index lags = found.shape(1);
    std::vector<double> exact(count * lags);
    Array<T, 3> scores({1, count, lags});
    for (Index c = 0; c < 3; ++c) {
      const auto templates = network.templates.read();
      TemplateMatcher<T>(Device::reference(), templates.transposed(0, 1)[c], {samples})(
          network.record[c].as_batch(), scores);
      const auto of_channel = scores.read();
      for (Index t = 0; t < count; ++t) {
        const Index moveout = network.moveouts.read()(t, c);
        const double weight = network.weights.read()(t, c);
        for (Index k = std::max<Index>(0, -moveout); k < std::min(lags, lags - moveout); ++k) {
          const double score = of_channel(0, t, k + moveout);
          if (!std::isnan(score)) exact[t * lags + k] += weight * score;
        }
      }
    }
    const auto sums = found.read();
    for (Index i = 0; i < sums.size(); ++i) ASSERT_NEAR(sums.span()[i], exact[i], 1e-4) << i;
  }

  /// The peaks are the local maxima of the full scores, wherever the threshold is not in doubt.
  void check_peaks(double threshold, bool absolute) const {
    const Network<float> network(2, 3, 16, samples());
    const NetworkMatcher<float> matcher = network.on(device());
    Array<float, 2> all(matcher.result_shape());
    matcher(network.record, all);
    const auto peaks =
        matcher.peaks(Array<float, 2>(device(), network.record), threshold, {.absolute = absolute});
    auto next = peaks.begin();
    const auto scores = all.read();
    const double doubt = GetParam() == "simulated" ? 0.02 : 0.002;
    for (Index t = 0; t < 2; ++t) {
      std::vector<double> live(&scores(t, 0), &scores(t, 0) + scores.shape(1));
      std::erase(live, 0);
      const double median = median_of(live);
      for (double& score : live) score = std::abs(score - median);
      const double deviation = median_of(live);
      const auto height = [&](Index k) {
        return k < 0 || k == scores.shape(1) ? -9
               : absolute                    ? std::abs(scores(t, k))
                                             : scores(t, k);
      };
      for (Index k = 0; k < scores.shape(1); ++k) {
        const bool is_maximum = height(k) > height(k - 1) && height(k) >= height(k + 1);
        const double deviations = (height(k) - median) / deviation;
        if (next == peaks.end() || next->filter != t || next->lag != k) {
          ASSERT_FALSE(is_maximum && deviations > threshold + doubt) << t << " " << k;
          continue;
        }
        ASSERT_TRUE(is_maximum && next->deviations > threshold) << t << " " << k;
        ASSERT_EQ(next->score, scores(t, k));
        ASSERT_NEAR((next++)->deviations, deviations, doubt * deviations);
      }
    }
    EXPECT_TRUE(next == peaks.end() && peaks.size() >= 2);
  }
};
LAGWISE_TEST_ON(Networks, [] {
  std::vector<std::string> names = tuned_devices();
  names.emplace_back("simulated");
  return names;
}());

TEST_P(Networks, ScoresAreWeightedSumsOfShiftedMatches) {
  check_scores<float>(2, samples());
  check_scores<double>(35, 400);
}

TEST_P(Networks, PeaksStandAboveTheMedianDeviation) {
  check_peaks(5, false);
  check_peaks(1.1, true);  // more than a first pass keeps
}

TEST(NetworkMatcher, LimitsItsPeaksAndFindsNoneInSilence) {
  Network<float> network(2, 3, 16, 2000);
  const NetworkMatcher<float> matcher = network.on(Device::cpu());
  const auto highest = matcher.peaks(network.record, 2, {.separation = 2000});
  ASSERT_EQ(highest.size(), 2);
  EXPECT_TRUE(highest[0].lag == 50 && highest[1].lag == 53);
  EXPECT_TRUE(throws([&] { matcher.peaks(network.record, 2, {.most = 10}); },
                     ErrorCode::limit_exceeded, {"limit of 10"}));
  std::ranges::fill(network.values, 0);
  EXPECT_TRUE(matcher.peaks(network.record, 2).empty());
}

TEST(NetworkMatcher, RefusesShapesThatDisagree) {
  Network<float> network(2, 3, 16, 200);
  EXPECT_TRUE(throws([&] { network.on(Device::cpu()).peaks(network.record.transposed(), 9); },
                     ErrorCode::shape_mismatch, {"[3 x 200]", "[200 x 3]"}));
  network.weights = Array<float, 2>({3, 2});
  EXPECT_TRUE(throws([&] { network.on(Device::cpu()); }, ErrorCode::shape_mismatch,
                     {"weights", "[2 x 3]", "[3 x 2]"}));
}

}  // namespace
}  // namespace lagwise::test
