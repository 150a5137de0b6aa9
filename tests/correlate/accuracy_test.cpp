// Every method, length and amplitude keeps the error bound.
#include <cstdlib>
#include <numbers>

#include "core/backend.hpp"
#include "correlate/oracle.hpp"
#include "support/devices.hpp"
#include "support/signals.hpp"

namespace lagwise::test {
namespace {

constexpr Method kMethods[] = {Method::direct, Method::one_transform, Method::overlap_save,
                               Method::partitioned};

template <class T>
std::vector<T> scaled(std::vector<T> values, double factor) {
  for (T& value : values) value = static_cast<T>(value * factor);
  return values;
}

template <class T>
std::vector<T> cosine(Index count, double cycles_per_sample) {
  std::vector<T> values(count);
  for (Index i = 0; i < count; ++i) {
    values[i] = static_cast<T>(0.7 * std::cos(2 * std::numbers::pi * cycles_per_sample * i));
  }
  return values;
}

class Accuracy : public DeviceTest {
 protected:
  template <class T>
  void check_every_transform() {
    Index next_long = 0;
    for (const detail::Transform& transform :
         device().backend().engines<T>().correlation->transforms()) {
      const Index length = transform.length;
      if (length > 1'200'000 || length < next_long) continue;
      if (length > 12'000 && !transform.cyclic) next_long = length * 7 / 5;
      const CorrelatorOptions options{.lags = transform.cyclic ? Lags::full() : Lags::valid(),
                                      .circular = transform.cyclic,
                                      .method = Method::one_transform,
                                      .longest_transform = length};
      // Valid lags of a short filter need the whole last pass, and those of a long one half of it.
      for (const Index taps : {length / 5 + 1, length * 2 / 3}) {
        ASSERT_TRUE(is_accurate(device(), noise<T>(length, 1), noise<T>(taps, 2), options));
      }
    }
  }

  // The largest outputs, and the most one-sided rounding, come from a signal and its own copy.
  template <class T>
  void check_coherent_signals() {
    for (const Method method : kMethods) {
      for (const double frequency : {0.0, 0.0371, 0.25, 0.5}) {
        const CorrelatorOptions options{.lags = {-1500, 1500}, .method = method};
        for (const Index taps : {31, 1001, 9001}) {
          if (method == Method::partitioned && taps < 9001) continue;
          const std::vector<T> wave = cosine<T>(taps, frequency);
          const bool segments = method == Method::overlap_save;
          const CorrelatorOptions tried = segments ? CorrelatorOptions{.method = method} : options;
          EXPECT_TRUE(is_accurate(device(), segments ? cosine<T>(taps + 5000, frequency) : wave,
                                  wave, tried));
        }
      }
    }
    for (Index taps = 1; taps < 100; ++taps) {
      const std::vector<T> level = cosine<T>(taps, 0);
      EXPECT_TRUE(is_accurate(device(), level, level, {.lags = {0, 0}}));
    }
    const std::vector<T> long_wave = cosine<T>(1'000'003, 0);
    EXPECT_TRUE(is_accurate(device(), long_wave, long_wave, {.lags = {0, 0}}));
    EXPECT_TRUE(is_accurate(device(), long_wave, long_wave, {.lags = {-200, 200}}));
  }

  template <class T>
  void check_amplitudes(std::initializer_list<std::pair<double, double>> amplitudes) {
    for (const auto& [trace, filter] : amplitudes) {
      SCOPED_TRACE(testing::Message() << "amplitudes " << trace << " and " << filter);
      for (const Scale scale : {Scale::none, Scale::coefficient}) {
        EXPECT_TRUE(is_accurate(device(), scaled(cosine<T>(40, 0), trace),
                                scaled(noise<T>(13, 4), filter), {.scale = scale}));
      }
      const std::vector<T> h = scaled(noise<T>(2500, 4), filter);
      for (const std::vector<T>& unit : {noise<T>(9000, 3), cosine<T>(9000, 0)}) {
        for (const Method method : kMethods) {
          for (const Scale scale : {Scale::none, Scale::coefficient}) {
            EXPECT_TRUE(is_accurate(device(), scaled(unit, trace), h,
                                    {.lags = {-100, 3000}, .scale = scale, .method = method}));
          }
        }
      }
    }
  }

  template <class T>
  void check_random_problems(std::uint64_t seed) {
    Random random(seed);
    const auto length = [&](double longest) {
      return static_cast<Index>(std::pow(longest, std::abs(random.uniform())));
    };
    for (int round = 0; round < 250; ++round) {
      const Index samples = length(30'000);
      CorrelatorOptions options{.operation = static_cast<Operation>(random.between(0, 1)),
                                .circular = random.between(0, 3) == 0,
                                .scale = static_cast<Scale>(random.between(0, 3)),
                                .longest_transform = random.between(0, 1) * 2048};
      const Index taps = length(options.circular ? samples + 1.0 : 20'000);
      const Index first = random.between(-taps - 5, samples + 5);
      if (random.between(0, 2) > 0) options.lags = {first, first + length(40'000) - 1};
      ASSERT_TRUE(is_accurate(device(), noise<T>(samples, random.bits()),
                              noise<T>(taps, random.bits()), options))
          << "round " << round;
    }
  }
};

TEST_P(Accuracy, EveryTransformFloat) { check_every_transform<float>(); }
TEST_P(Accuracy, EveryTransformDouble) { check_every_transform<double>(); }
TEST_P(Accuracy, CoherentSignalsFloat) { check_coherent_signals<float>(); }
TEST_P(Accuracy, CoherentSignalsDouble) { check_coherent_signals<double>(); }
TEST_P(Accuracy, RandomProblemsFloat) { check_random_problems<float>(5); }
TEST_P(Accuracy, RandomProblemsDouble) { check_random_problems<double>(6); }

TEST_P(Accuracy, ExtremeAmplitudesFloat) {
  check_amplitudes<float>({{1e33, 1},
                           {3e38, 1e-4},
                           {1e-30, 1},
                           {1e-33, 1e30},
                           {1e-5, 3e38},
                           {1e33, 1e-35},
                           {1, 1e-30}});
}

TEST_P(Accuracy, ExtremeAmplitudesDouble) {
  check_amplitudes<double>({{1e308, 1e-4}, {1e-300, 1e300}, {1e-5, 1e308}});
}

TEST_P(Accuracy, DenormalsCountAsZeroAtWorst) {
  EXPECT_TRUE(
      is_accurate(device(), scaled(noise<float>(3000, 1), 1e-41), noise<float>(500, 2), {}));
}

TEST_P(Accuracy, CircularAtAnyLength) {
  for (const Index samples : {1, 2, 7, 256, 997, 1024, 3000, 4096, 4099, 12'288, 65'536}) {
    for (const Index taps : {Index{1}, samples / 9 + 1, samples}) {
      for (const Lags lags : {Lags::full(), Lags::same(), Lags(-3 * samples, samples / 2)}) {
        EXPECT_TRUE(is_accurate(device(), noise<float>(samples, 1), noise<float>(taps, 2),
                                {.lags = lags, .circular = true}));
      }
    }
  }
}

TEST_P(Accuracy, LopsidedShapes) {
  const auto check = [&](Index samples, Index taps, Lags lags) {
    EXPECT_TRUE(is_accurate(device(), noise<float>(samples, 1), noise<float>(taps, 2), {lags}));
  };
  check(3'000'001, 3, Lags::full());
  check(3'000'001, 2001, Lags::same());
  check(5, 1'000'001, Lags::full());
  check(700, 1'000'001, Lags::full());
  check(2'000'000, 1'999'990, Lags::valid());
  check(600'001, 400'001, Lags::valid());
}

// These need about 16 GB of memory and a minute.
TEST_P(Accuracy, HundredsOfMillionsOfSamples) {
  if (std::getenv("LAGWISE_LARGE_TESTS") == nullptr) GTEST_SKIP() << "set LAGWISE_LARGE_TESTS";
  const std::vector<float> x = noise<float>(300'000'001, 1);
  EXPECT_TRUE(is_accurate(device(), x, noise<float>(5001, 2), {}));
  EXPECT_TRUE(is_accurate(device(), x, noise<float>(200'000'001, 2), {Lags::valid()}));
}

LAGWISE_TEST_ON(Accuracy, tuned_devices());

}  // namespace
}  // namespace lagwise::test
