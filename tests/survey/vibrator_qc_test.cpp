#include "survey/vibrator_qc.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <numbers>
#include <random>

namespace lagwise::survey {
namespace {

using std::numbers::pi;
using Curve = std::function<double(double)>;

constexpr double kIntervalUs = 1000;
constexpr double kSeconds = 8;
constexpr Index kSamples = 10'001;

struct Law {
  const char* name;
  Curve cycles;
  Curve hertz;
};

Law linear(const char* name, double from, double to) {
  return {name, [=](double t) { return from * t + (to - from) * t * t / (2 * kSeconds); },
          [=](double t) { return from + (to - from) * t / kSeconds; }};
}

std::vector<Law> laws() {
  const double rate = std::log(80.0 / 6) / kSeconds;
  return {linear("up", 8, 80),
          linear("down", 80, 8),
          {"exponential", [=](double t) { return 6 * std::expm1(rate * t) / rate; },
           [=](double t) { return 6 * std::exp(rate * t); }}};
}

struct Vibrator {
  Curve degrees = [](double) { return 0.0; };
  Curve force = [](double) { return 1.0; };
  double second = 0;
  double third = 0;
};

// Tapered for half a second at each end, and followed by two seconds of silence.
std::vector<double> shake(const Law& law, const Vibrator& vibrator = {}) {
  std::vector<double> samples(kSamples);
  for (Index i = 0; i * kIntervalUs < kSeconds * 1e6; ++i) {
    const double t = i * kIntervalUs / 1e6;
    const double taper = std::sin(pi * std::min({t, kSeconds - t, 0.5}));
    const double angle = 2 * pi * law.cycles(t) + vibrator.degrees(t) * pi / 180;
    samples[i] = taper * taper * vibrator.force(t) *
                 (std::sin(angle) + vibrator.second * std::sin(2 * angle + 1) +
                  vibrator.third * std::sin(3 * angle - 2));
  }
  return samples;
}

VibratorQuality measured(const std::vector<double>& reference, const std::vector<double>& force,
                         Index start = 0) {
  return VibratorMeter(reference, kIntervalUs).measure(force, start).value_or(VibratorQuality{});
}

bool is_untapered(const VibratorWindow& window) {
  return window.seconds > 0.5 && window.seconds < kSeconds - 0.5;
}

TEST(VibratorQc, FindsKnownPhaseForceAndHarmonicsUnderEveryLaw) {
  const Vibrator vibrator{[](double t) { return -12 + 3 * t; },
                          [](double t) { return 2e5 * (1 - t / 40); }, 0.3, 0.2};
  for (const Law& law : laws()) {
    SCOPED_TRACE(law.name);
    std::vector<double> force = shake(law, vibrator);
    for (double& sample : force) sample += 5e4;
    const VibratorQuality quality = measured(shake(law), force);
    ASSERT_GE(quality.windows.size(), 15);
    EXPECT_LT(quality.windows.back().seconds, kSeconds);
    for (const VibratorWindow& window : quality.windows) {
      SCOPED_TRACE(window.seconds);
      EXPECT_NEAR(window.phase_degrees, vibrator.degrees(window.seconds),
                  is_untapered(window) ? 0.2 : 1.5);
      EXPECT_NEAR(window.distortion.value_or(0), std::hypot(0.3, 0.2),
                  is_untapered(window) ? 0.003 : 0.02);
      if (!is_untapered(window)) continue;
      EXPECT_NEAR(window.force / vibrator.force(window.seconds), 1, 0.003);
      EXPECT_NEAR(window.hertz, law.hertz(window.seconds), 0.2);
    }
    EXPECT_NEAR(quality.phase_degrees.mean, 6, 0.5);
    EXPECT_NEAR(quality.phase_degrees.peak, 11.2, 0.7);
    EXPECT_NEAR(quality.force.peak, vibrator.force(0.75), 600);
  }
}

TEST(VibratorQc, APerfectVibratorHasNoErrorAndAReversedOneIsHalfATurnOut) {
  for (const Law& law : laws()) {
    const std::vector<double> reference = shake(law);
    const VibratorQuality quality = measured(reference, reference);
    EXPECT_LT(quality.phase_degrees.peak, 1e-3);
    EXPECT_LT(quality.distortion.value_or(MeanAndPeak{1, 1}).peak, 1e-4);
    const Vibrator reversed{.force = [](double) { return -1e-200; }};
    EXPECT_NEAR(measured(reference, shake(law, reversed)).phase_degrees.mean, 180, 1e-3);
  }
}

TEST(VibratorQc, ALateForceLagsInPhaseUnlessItsDelayIsKnown) {
  const std::vector<double> reference = shake(laws()[0]);
  for (const VibratorWindow& window : measured(reference, reference, 2).windows) {
    EXPECT_NEAR(window.phase_degrees, -360 * 0.002 * window.hertz, 0.2);
  }
  const std::vector<double> cut(reference.begin() + 2, reference.end());
  EXPECT_LT(measured(reference, cut, 2).phase_degrees.peak, 1e-3);
}

TEST(VibratorQc, NoiseIsNoDistortion) {
  const std::vector<double> reference = shake(laws()[0]);
  std::vector<double> force = reference;
  std::mt19937 random(1);
  std::normal_distribution noise(0.0, 0.1);
  for (double& sample : force) sample += noise(random);
  const VibratorQuality quality = measured(reference, force);
  EXPECT_LT(quality.phase_degrees.mean, 0.6);
  EXPECT_LT(quality.distortion.value_or(MeanAndPeak{1, 1}).mean, 0.03);
}

TEST(VibratorQc, HarmonicsBeyondNyquistAreNotReported) {
  const Law law = linear("high", 100, 400);
  const VibratorQuality quality = measured(shake(law), shake(law));
  ASSERT_EQ(quality.windows.size(), 16);
  for (const VibratorWindow& window : quality.windows) {
    EXPECT_EQ(window.distortion.has_value(), window.hertz < 225) << window.hertz;
  }
}

TEST(VibratorQc, APseudoRandomPilotHasPhaseAndForceButNoDistortion) {
  std::vector<double> reference(kSamples);
  std::vector<double> force(kSamples);
  std::mt19937 random(2);
  std::uniform_real_distribution angle(0.0, 2 * pi);
  for (int tenths = 100; tenths < 800; tenths += 2) {
    const double start = angle(random);
    for (Index i = 0; i < kSamples; ++i) {
      const double phase = start + 2 * pi * tenths / 10 * i * kIntervalUs / 1e6;
      reference[i] += std::cos(phase);
      force[i] += 3 * std::cos(phase + 20 * pi / 180);
    }
  }
  const VibratorQuality quality = measured(reference, force);
  EXPECT_NEAR(quality.phase_degrees.mean, 20, 0.2);
  EXPECT_NEAR(quality.force.mean / measured(reference, reference).force.mean, 3, 0.01);
  EXPECT_FALSE(quality.distortion);
}

TEST(VibratorQc, ADeadForceIsNoForceAndADeadReferenceMeasuresNothing) {
  const std::vector<double> sweep = shake(laws()[0]);
  for (const double value : {0.0, 7.0, std::nan("")}) {
    const std::vector<double> flat(kSamples, value);
    const VibratorQuality quality = measured(sweep, flat);
    EXPECT_EQ(quality.windows.size(), 16);
    EXPECT_EQ(quality.force.peak, 0);
    EXPECT_FALSE(VibratorMeter(flat, kIntervalUs).measure(sweep));
  }
  EXPECT_EQ(measured(sweep, {}).force.peak, 0);
  EXPECT_FALSE(VibratorMeter({}, kIntervalUs).measure(sweep));
  for (const double interval_us : {1e-9, 1.0, 1e6}) {
    EXPECT_FALSE(VibratorMeter(sweep, interval_us).measure(sweep));
  }
}

}  // namespace
}  // namespace lagwise::survey
