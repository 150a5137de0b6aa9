// Normalised correlation against Pearson's formula, on the records that break running sums.
#include <algorithm>
#include <cmath>

#include "lagwise/lagwise.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/signals.hpp"

namespace lagwise::test {
namespace {

template <class T>
constexpr double kTolerance = sizeof(T) == 4 ? 1e-4 : 1e-9;

template <class T>
long double pearson(const T* x, const T* h, Index taps) {
  long double x_mean = 0, h_mean = 0, xx = 0, hh = 0, xh = 0;
  const long double x_first = x[0], h_first = h[0];
  for (Index j = 0; j < taps; ++j) {
    x_mean += x[j] - x_first;
    h_mean += h[j] - h_first;
  }
  x_mean /= taps;
  h_mean /= taps;
  for (Index j = 0; j < taps; ++j) {
    const long double a = x[j] - x_first - x_mean, b = h[j] - h_first - h_mean;
    xx += a * a;
    hh += b * b;
    xh += a * b;
  }
  return xx == 0 || (hh == 0 && std::isfinite(xx)) ? 0 : xh / std::sqrt(xx * hh);
}

template <class T>
std::vector<T> scores_of(const TemplateMatcher<T>& matcher, const std::vector<T>& records,
                         Index count = 1) {
  std::vector<T> scores(matcher.result_shape(count).size(), 9);
  matcher(View<const T, 2>(records, {count, std::ssize(records) / count}),
          View<T, 3>(scores, matcher.result_shape(count)));
  return scores;
}

// Every score must be in range or rightly NaN, and a spread of them is compared.
template <class T>
testing::AssertionResult matches(const Device& device, const std::vector<T>& record,
                                 const std::vector<T>& templates, Index taps,
                                 const MatcherOptions& options = {}) {
  const Index count = std::ssize(templates) / taps;
  const TemplateMatcher<T> matcher(device, View<const T, 2>(templates, {count, taps}),
                                   {record.size()}, options);
  const std::vector<T> scores = scores_of(matcher, record);
  const Index lags = std::ssize(scores) / count;
  const Index step = (std::ssize(scores) * taps / 1'000'000) | 1;
  for (Index i = 0; i < std::ssize(scores); ++i) {
    if (std::abs(scores[i]) <= 1 && i % step != 0 && (i + 1) % lags > 1) continue;
    const long double exact = pearson(&record[i % lags], &templates[i / lags * taps], taps);
    if (std::isnan(exact)
            ? std::isnan(scores[i])
            : std::abs(scores[i]) <= 1 && std::abs(scores[i] - exact) <= kTolerance<T>) {
      continue;
    }
    return testing::AssertionFailure()
           << "template " << i / lags << " of " << taps << " samples scores " << scores[i]
           << " at lag " << i % lags << ", not " << exact << "; " << matcher.explain();
  }
  return testing::AssertionSuccess();
}

// Noise with each kind of trouble in a stretch of its own, and some on top of each other.
template <class T>
std::vector<T> troubled_record(Index samples, Index taps, std::uint64_t seed) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> record = noise<T>(samples, seed);
  Random random(seed);
  for (int kind = 0; kind < 10; ++kind) {
    const Index begin = random.between(0, samples - 1);
    const Index end = std::min(samples, begin + random.between(1, 3 * taps + 50));
    for (Index i = begin; i < end; ++i) {
      T& x = record[i];
      const T fresh = random.uniform();
      const T step = i - begin;
      const T kinds[] = {0,
                         5,
                         fresh + T(1e4),
                         fresh * T(1e-9),
                         i == begin ? T(1e4) : x,
                         i == begin ? T(-1e8) : x,
                         fresh * Limits::max(),
                         fresh * 1000 * Limits::denorm_min(),
                         fresh * std::exp(20 - 40 * step / (end - begin)),
                         step};
      x = kinds[kind];
    }
  }
  return record;
}

template <class T>
void check_troubled_records(const Device& device) {
  std::uint64_t seed = 0;
  for (const Index taps : {1, 2, 3, 9, 40, 130, 400, 1500, 5000}) {
    const std::vector<T> record = troubled_record<T>(6000 + 8 * taps, taps, ++seed);
    std::vector<T> templates = noise<T>(2 * taps, seed + 100);
    for (Index j = 0; j < taps; ++j) templates[j] = 1000 + std::sin(T(0.05) * j);
    EXPECT_TRUE(matches(device, record, templates, taps));
  }
}

using Templates = DeviceTest;
LAGWISE_TEST_ON(Templates, tuned_devices());

TEST_P(Templates, TroubledRecordsInFloat32) { check_troubled_records<float>(device()); }
TEST_P(Templates, TroubledRecordsInFloat64) { check_troubled_records<double>(device()); }

TEST(TemplateReference, KeepsTheDefinition) {
  EXPECT_TRUE(
      matches(Device::reference(), troubled_record<double>(900, 30, 1), noise<double>(60, 2), 30));
}

TEST_P(Templates, EveryMethodAndRecordLength) {
  const std::vector<float> templates = noise<float>(600, 1);
  for (const Method method : {Method::direct, Method::overlap_save, Method::partitioned}) {
    EXPECT_TRUE(matches(device(), troubled_record<float>(5000, 300, 2), templates, 300, {method}));
  }
  for (const Index samples : {300, 301, 333, 512, 3797, 4096, 4097}) {
    EXPECT_TRUE(matches(device(), noise<float>(samples, samples), templates, 300));
  }
}

TEST_P(Templates, ManyTemplatesOnManySegments) {
  constexpr Index kSamples = 2'200'000, kTaps = 400, kCount = 33;
  const std::vector<float> record = noise<float>(kSamples, 1);
  std::vector<float> templates;
  for (Index i = 0; i < kCount; ++i) {
    templates.insert(templates.end(), &record[i * 66'001], &record[i * 66'001 + kTaps]);
  }
  const TemplateMatcher<float> matcher(device(), View<const float, 2>(templates, {kCount, kTaps}),
                                       {kSamples});
  const auto peaks = matcher.peaks(View<const float, 2>(record, {1, kSamples}), 0.9);
  ASSERT_EQ(peaks.size(), kCount);
  for (const Peak<float>& peak : peaks) EXPECT_EQ(peak.lag, peak.filter * 66'001);
}

TEST_P(Templates, FlatWindowsAndFlatTemplatesScoreZero) {
  for (const Index taps : {3, 200}) {
    std::vector<float> record = noise<float>(3000, 1);
    std::fill_n(&record[500], taps, 0);
    std::fill_n(&record[1500], taps + 1, 5);
    std::vector<float> templates = noise<float>(2 * taps, 2);
    std::fill_n(&templates[taps], taps, 0.1F);
    const TemplateMatcher<float> matcher(device(), View<const float, 2>(templates, {2, taps}),
                                         {3000});
    const std::vector<float> scores = scores_of(matcher, record);
    for (const Index lag : {500, 1500, 1501}) EXPECT_EQ(scores[lag], 0);
    EXPECT_EQ(std::ranges::count(scores, 0), 3 + 3001 - taps);
  }
}

TEST_P(Templates, ACopyAfterASpikeScoresOne) {
  const std::vector<float> pattern = noise<float>(400, 1);
  const TemplateMatcher<float> matcher(device(), pattern, {20'000});
  for (const float spike : {1e4F, 1e6F, 1e8F}) {
    std::vector<float> record = noise<float>(20'000, 2);
    record[8999] = spike;
    std::ranges::copy(pattern, &record[9000]);
    const auto peaks = matcher.peaks(View<const float, 2>(record, {1, 20'000}), 0.4);
    ASSERT_EQ(peaks.size(), 1);
    EXPECT_EQ(peaks[0].lag, 9000);
    EXPECT_NEAR(peaks[0].score, 1, 1e-4);
  }
}

TEST_P(Templates, OnlyWindowsThatAreNotFiniteScoreNaN) {
  for (const Index taps : {4, 100, 2500}) {
    std::vector<float> record = noise<float>(taps + 9000, 1);
    record[0] = record[5000] = NAN;
    record[5300] = INFINITY;
    std::fill_n(&record[5700], 450, NAN);
    const std::vector<float> scores =
        scores_of(TemplateMatcher<float>(device(), noise<float>(taps, 2), {record.size()}), record);
    for (Index lag = 0; lag < std::ssize(scores); ++lag) {
      const std::span<const float> window(&record[lag], taps);
      ASSERT_EQ(std::isnan(scores[lag]),
                !std::ranges::all_of(window, [](float x) { return std::isfinite(x); }));
    }
    if (taps < 1000) {
      EXPECT_TRUE(matches(device(), record, noise<float>(taps, 2), taps));
    }
  }
}

std::vector<Peak<float>> local_maxima(const View<const float, 3>& scores, float threshold,
                                      bool absolute) {
  std::vector<Peak<float>> peaks;
  for (Index row = 0; row < scores.shape(0) * scores.shape(1); ++row) {
    const Index record = row / scores.shape(1), filter = row % scores.shape(1);
    const auto height = [&](Index lag) {
      if (lag < 0 || lag == scores.shape(2)) return -1.0F;
      return absolute ? std::abs(scores(record, filter, lag)) : scores(record, filter, lag);
    };
    for (Index k = 0; k < scores.shape(2); ++k) {
      if (height(k) > threshold && height(k) > height(k - 1) && height(k) >= height(k + 1)) {
        peaks.push_back({record, filter, k, scores(record, filter, k)});
      }
    }
  }
  return peaks;
}

TEST_P(Templates, PeaksAreTheLocalMaximaOfTheScores) {
  constexpr Index kSamples = 15'000;
  for (const Index taps : {5, 50, 400}) {
    // Smooth, so that slopes above the threshold cross the seams.
    std::vector<float> records = troubled_record<float>(2 * kSamples, taps, taps);
    std::vector<float> templates(3 * taps);
    for (Index i = 0; i < kSamples; ++i) records[i] += 3 * std::sin(0.02F * i);
    for (Index j = 0; j < 3 * taps; ++j) templates[j] = std::sin(0.02F * j);
    const TemplateMatcher<float> matcher(device(), View<const float, 2>(templates, {3, taps}),
                                         {kSamples});
    const std::vector<float> scores = scores_of(matcher, records, 2);
    for (const bool absolute : {false, true}) {
      for (const float threshold : {0.0F, 0.75F}) {
        const auto expected = local_maxima({scores, matcher.result_shape(2)}, threshold, absolute);
        ASSERT_FALSE(expected.empty());
        EXPECT_TRUE(matcher.peaks(View<const float, 2>(records, {2, kSamples}), threshold,
                                  {.absolute = absolute, .most = std::ssize(expected)}) == expected)
            << taps << " samples, threshold " << threshold;
      }
    }
  }
}

TEST_P(Templates, BitsDoNotDependOnBatchLayoutOrThreads) {
  constexpr Index kSamples = 9000;
  const std::vector<float> records = troubled_record<float>(3 * kSamples, 300, 1);
  for (const Index taps : {6, 300}) {
    const std::vector<float> templates = noise<float>(7 * taps, 2);
    const TemplateMatcher<float> matcher(device(), View<const float, 2>(templates, {7, taps}),
                                         {kSamples});
    const std::vector<float> all = scores_of(matcher, records, 3);
    const std::vector<float> backwards(records.rbegin(), records.rbegin() + kSamples);
    const Array<float, 2> last(device(), View<const float, 2>(backwards, {1, kSamples}));
    Array<float, 3> scores({1, kSamples - taps + 1, 7});
    matcher.on (*make_device(GetParam(), 5))(last.read(device()).reversed(1),
                                             scores.overwrite(device()).transposed());
    const View<const float, 3> expected(all, matcher.result_shape(3));
    const auto values = scores.read();
    for (Index i = 0; i < values.size(); ++i) {
      ASSERT_EQ(values(0, i / 7, i % 7), expected(2, i % 7, i / 7));
    }
  }
}

TEST(TemplatePeaks, TheHighestHideTheirNeighbours) {
  const std::vector<double> pattern = noise<double>(50, 1);
  std::vector<double> record = noise<double>(1000, 2);
  for (const auto& [lag, gain] : {std::pair(100, 9), {200, 5}, {300, 3}, {700, -4}}) {
    for (Index j = 0; j < 50; ++j) record[lag + j] += gain * pattern[j];
  }
  const TemplateMatcher<double> matcher(Device::cpu(), pattern, {1000});
  const auto lags = [&](const PeakOptions& options) {
    std::vector<Index> found;
    for (const auto& peak : matcher.peaks(View<const double, 2>(record, {1, 1000}), 0.8, options)) {
      found.push_back(peak.lag);
    }
    return found;
  };
  EXPECT_EQ(lags({.separation = 100}), std::vector<Index>({100, 200, 300}));
  EXPECT_EQ(lags({.separation = 101}), std::vector<Index>({100, 300}));
  EXPECT_EQ(lags({.separation = 201, .absolute = true}), std::vector<Index>({100, 700}));
  EXPECT_TRUE(throws([&] { lags({.most = 2}); }, ErrorCode::limit_exceeded, {"0.8", "2 peaks"}));
}

TEST_P(Templates, AFloodOfPeaksIsRefused) {
  const std::vector<float> templates = noise<float>(1000, 1), record = noise<float>(500'000, 2);
  const TemplateMatcher<float> matcher(device(), View<const float, 2>(templates, {10, 100}),
                                       {record.size()});
  const View<const float, 2> records(record, {1, record.size()});
  EXPECT_TRUE(throws([&] { matcher.peaks(records, 0, {.most = 10}); }, ErrorCode::limit_exceeded,
                     {"raise the threshold"}));
  EXPECT_TRUE(matcher.peaks(records.slice(0, 0, 0), 0).empty());
}

TEST(TemplateErrors, SayWhatIsWrong) {
  using enum ErrorCode;
  const Device cpu = Device::cpu();
  std::vector<float> values = noise<float>(20, 1), scores(12);
  const View<const float, 2> two(values, {2, 10}), one(values, {1, 20});
  const TemplateMatcher<float> matcher(cpu, two, {20});
  EXPECT_TRUE(throws([&] { matcher(one, View<float, 3>(scores, {1, 1, 12})); }, shape_mismatch,
                     {"[1 x 2 x 11]", "[1 x 1 x 12]"}));
  EXPECT_TRUE(throws([&] { matcher.peaks(two, 0.5); }, shape_mismatch, {"[2 x 20]", "[2 x 10]"}));
  EXPECT_TRUE(throws([&] { matcher.peaks(one, 80); }, invalid_argument, {"0 to 1", "80"}));
  EXPECT_TRUE(
      throws([&] { TemplateMatcher<float>(cpu, two, {9}); }, shape_mismatch, {"[2 x 10]", "[9]"}));
  values[13] = NAN;
  EXPECT_TRUE(throws([&] { TemplateMatcher<float>(cpu, two, {20}); }, invalid_argument,
                     {"sample 3 of template 1"}));
}

}  // namespace
}  // namespace lagwise::test
