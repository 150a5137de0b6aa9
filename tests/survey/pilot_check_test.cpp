#include "survey/pilot_check.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>
#include <random>

#include "lagwise/error.hpp"

namespace lagwise::survey {
namespace {

using std::numbers::pi;
using ::testing::AllOf;
using ::testing::HasSubstr;
using Samples = std::vector<double>;

constexpr double kStep = 0.002;
constexpr Index kRecord = 3001;

struct Chirp {
  double from = 10;
  double to = 80;
  double seconds = 4;
  double degrees = 0;
  double taper = 0.25;
  bool has_cosine_taper = false;
  /// The frequency moves as time to this power.
  double power = 1;
  double late_seconds = 0;
};

Samples samples_of(const Chirp& chirp) {
  Samples samples(std::lround((chirp.seconds + chirp.late_seconds) / kStep) + 1);
  for (Index i = 0; i < std::ssize(samples); ++i) {
    const double t = i * kStep - chirp.late_seconds;
    if (t < 0) continue;
    const double rise = std::pow(t / chirp.seconds, chirp.power) / (1 + chirp.power);
    const double ramp =
        chirp.taper > 0 ? std::clamp(std::min(t, chirp.seconds - t) / chirp.taper, 0.0, 1.0) : 1;
    samples[i] = std::cos(2 * pi * t * (chirp.from + (chirp.to - chirp.from) * rise) +
                          chirp.degrees * pi / 180) *
                 (chirp.has_cosine_taper ? (1 - std::cos(pi * ramp)) / 2 : ramp);
  }
  return samples;
}

class PilotCheckTest : public ::testing::Test {
 protected:
  double uniform(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }

  Pilot recorded(Samples samples, int code = 6, double noise = 1e-3) {
    samples.resize(kRecord);
    for (double& sample : samples) sample += noise * normal_(random_);
    return {.name = "the trace",
            .origin = Pilot::Origin::recorded,
            .samples = samples,
            .code = code,
            .channel = 1};
  }
  Pilot recorded(const Chirp& chirp, int code = 6, double noise = 1e-3) {
    return recorded(samples_of(chirp), code, noise);
  }
  static Pilot in_file(const Chirp& chirp) {
    return {.name = "the file", .samples = samples_of(chirp)};
  }
  static Pilot typed(const Chirp& chirp) {
    const auto whole = [](double value) { return static_cast<int>(std::lround(value)); };
    return {.name = "the sweep",
            .origin = Pilot::Origin::typed,
            .samples = samples_of(chirp),
            .sweep = {whole(chirp.from), whole(chirp.to), whole(1000 * chirp.seconds), 1}};
  }

  // Half-cycles of 40 Hz with random signs.
  Samples pseudo_random() {
    Samples samples(2001);
    double sign = 1;
    for (int i = 0; i < 2001; ++i) {
      if (i % 12 == 0) sign = uniform(-1, 1) < 0 ? -1 : 1;
      samples[i] = sign * std::sin(2 * pi * i / 12);
    }
    return samples;
  }

  static PilotEvidence shot(const Pilot& pilot, formats::SweepFields stated = {},
                            std::vector<Pilot> references = {}) {
    return {.shot_name = "shot 1",
            .pilot = std::make_shared<Pilot>(pilot),
            .stated = stated,
            .references = std::move(references),
            .samples = kRecord};
  }

  /// Each shot's message, which is empty if it passes.
  static std::vector<std::string> verdicts(const std::vector<PilotEvidence>& shots,
                                           const PilotChanges& changes = {}) {
    const PilotCheck check(1e6 * kStep, changes,
                           {shots.begin(), shots.begin() + std::min<Index>(8, std::ssize(shots))});
    std::vector<std::string> messages;
    for (const PilotEvidence& each : shots) {
      try {
        check.check(each);
        messages.emplace_back();
      } catch (const Error& error) {
        messages.emplace_back(error.what());
      }
    }
    return messages;
  }
  static std::string verdict(const PilotEvidence& only, const PilotChanges& changes = {}) {
    return verdicts({only}, changes)[0];
  }

  /// The odd pilot alone must be named, wherever it comes.
  void expect_odd(const Pilot& odd, int usual_code, const char* phrase) {
    for (const auto& [count, place] : {std::pair(2, 0), {2, 1}, {5, 0}, {10, 9}}) {
      std::vector<PilotEvidence> shots(count);
      for (int i = 0; i < count; ++i)
        shots[i] = shot(i == place ? odd : recorded(Chirp{}, usual_code));
      const std::vector<std::string> messages = verdicts(shots);
      EXPECT_THAT(messages[place], HasSubstr(phrase)) << place << " of " << count;
      EXPECT_EQ(std::ranges::count(messages, ""), count - 1) << phrase;
    }
  }

 private:
  std::mt19937 random_{14};
  std::normal_distribution<double> normal_;
};

TEST_F(PilotCheckTest, SweepsOfEveryShapeAgreeWithTheirHeadersAndReferences) {
  for (int i = 0; i < 600; ++i) {
    Chirp chirp{.from = uniform(1.5, 20),
                .to = uniform(40, 220),
                .seconds = std::round(uniform(5, 50)) / 10,
                .degrees = uniform(0, 360),
                .has_cosine_taper = i % 2 == 0,
                .power = i % 3 == 0 ? std::exp(uniform(-1, 1)) : 1};
    chirp.taper = i % 7 == 0 ? 0 : uniform(0.02, 0.25) * chirp.seconds;
    if (i % 5 == 0) std::swap(chirp.from, chirp.to);
    const double noise = std::pow(10, uniform(-5, -1));
    formats::SweepFields stated = typed(chirp).sweep;
    stated.law = chirp.power == 1 ? 1 : 4;
    if (i % 4 == 0) stated.start_hz = static_cast<int>(chirp.from);
    SCOPED_TRACE(::testing::Message()
                 << chirp.from << " to " << chirp.to << " Hz in " << chirp.seconds << " s, taper "
                 << chirp.taper << ", power " << chirp.power << ", noise " << noise);
    EXPECT_EQ(verdict(shot(recorded(chirp, 1, noise), stated)), "");
    EXPECT_EQ(verdict(shot(in_file(chirp), stated, {recorded(chirp, 21, noise)})), "");
    Chirp turned = chirp;
    turned.degrees += 90;
    EXPECT_THAT(verdicts({shot(recorded(chirp, 1, noise)), shot(recorded(turned, 1, noise)),
                          shot(recorded(chirp, 1, noise))}),
                ::testing::Each(""));
  }
}

TEST_F(PilotCheckTest, OtherSignalsAreRefused) {
  Samples ring(60), hum(kRecord), step(kRecord, 1);
  for (int i = 0; i < 60; ++i) ring[i] = std::exp(-i / 15.0) * std::sin(0.8 * i);
  for (int i = 0; i < kRecord; ++i) hum[i] = std::sin(2 * pi * 50 * kStep * i);
  std::fill_n(step.begin(), 700, 0);
  EXPECT_THAT(verdict(shot(recorded(Chirp{}, 4))), HasSubstr("time break"));
  EXPECT_THAT(verdict(shot(recorded(Samples(kRecord, 7), 6, 0))), HasSubstr("stuck"));
  for (const double noise : {0.0, 1e-3, 0.02}) {
    for (const Samples& pulse : {Samples{1}, Samples{1, 1, 1}, Samples(200, 1), ring, step}) {
      EXPECT_THAT(verdict(shot(recorded(pulse, 6, noise))), HasSubstr("no sweep")) << pulse.size();
    }
    EXPECT_THAT(verdict(shot(recorded(hum, 6, noise))), HasSubstr("hum"));
  }
  EXPECT_THAT(verdict(shot(recorded(Samples{})), {.cut_seconds = 4}), HasSubstr("noise"));
  EXPECT_THAT(verdict(shot(recorded(Chirp{.late_seconds = 0.2}, 1, 0.03))), HasSubstr("geophone"));
  PilotEvidence near = shot(recorded(Chirp{.late_seconds = 0.02}, 1, 0.1));
  near.neighbours = {recorded(Chirp{}, 1)};
  EXPECT_THAT(verdict(near), HasSubstr("20 ms earlier"));
}

TEST_F(PilotCheckTest, AnotherBandOrLengthIsRefused) {
  const formats::SweepFields stated{10, 80, 4000};
  for (const Chirp& other : {Chirp{.to = 84}, Chirp{.from = 8}, Chirp{.from = 13}, Chirp{.to = 70},
                             Chirp{.from = 80, .to = 10}, Chirp{.seconds = 3.7},
                             Chirp{.seconds = 4.3}, Chirp{.to = 100, .power = 2}}) {
    EXPECT_THAT(verdict(shot(in_file(other), stated)), HasSubstr("headers")) << other.to;
    EXPECT_THAT(verdict(shot(recorded(other), stated)), HasSubstr("headers")) << other.to;
    EXPECT_NE(verdict(shot(in_file(other), {}, {recorded(Chirp{})})), "") << other.to;
  }
  EXPECT_THAT(verdict(shot(typed({.to = 81}), stated)), HasSubstr("10 to 80 Hz"));
  EXPECT_THAT(verdict(shot(typed({.seconds = 4.02}), stated)), HasSubstr("4.00 s"));
  EXPECT_EQ(verdict(shot(typed({.from = 10.5}), stated)), "");
  for (const int absurd : {4, 5998, 9000}) {
    EXPECT_EQ(verdict(shot(in_file({}), {10, 80, absurd})), "");
  }
  EXPECT_EQ(verdict(shot(recorded(Chirp{}), stated), {.cut_seconds = 2}), "");
  EXPECT_EQ(verdict(shot(recorded(pseudo_random()), stated)), "");
  EXPECT_THAT(verdict(shot(recorded(pseudo_random()), {80, 160})), HasSubstr("80 to 160 Hz"));
}

TEST_F(PilotCheckTest, TheReferenceSettlesLagPhaseAndLength) {
  const auto against = [&](const Chirp& reference) {
    return shot(typed({}), {},
                {recorded(Chirp{.from = 80, .to = 10}, 21), recorded(reference, 21)});
  };
  EXPECT_EQ(verdict(against({.degrees = 8, .taper = 0.5})), "");
  EXPECT_THAT(verdict(against({.degrees = -90})), AllOf(HasSubstr("-90"), HasSubstr("`phase`")));
  EXPECT_THAT(verdict(against({.degrees = 180})), HasSubstr("`flip-polarity`"));
  EXPECT_THAT(verdict(against({.late_seconds = 0.002})), HasSubstr("`sweep-delay -1`"));
  EXPECT_THAT(verdict(against({.to = 73, .seconds = 3.6})), HasSubstr("cut short"));
  EXPECT_EQ(verdict(against({.to = 73, .seconds = 3.6}), {.cut_seconds = 3}), "");
  for (const Chirp& reference : {Chirp{}, Chirp{.degrees = 180, .late_seconds = 0.012}}) {
    EXPECT_EQ(verdict(against(reference), {.delay_samples = -6, .flips_polarity = true}), "");
  }
  EXPECT_THAT(verdicts({against({.degrees = 180}), against({})}, {.flips_polarity = true}),
              ::testing::ElementsAre("", HasSubstr("phase")));
  EXPECT_EQ(verdict(shot(in_file({}), {}, {recorded(Samples{})})), "");

  PilotEvidence early = against({.degrees = 30, .late_seconds = 0.101});
  early.references[1].delay_ms = -100;
  const Likeness found = *PilotCheck(2000, {}, {}).measure(early);
  EXPECT_NEAR(found.likeness, 1, 0.01);
  EXPECT_NEAR(found.lag_ms, 1, 0.05);
  EXPECT_NEAR(found.phase_degrees, 30, 1);
  const PilotCheck among(2000, {}, {shot(recorded(Chirp{}))});
  EXPECT_NEAR(among.measure(shot(recorded(Chirp{.degrees = 70})))->phase_degrees, -70, 1);
}

TEST_F(PilotCheckTest, TwoPilotsNeedAChoice) {
  const PilotEvidence both = shot(recorded(Chirp{}), {}, {recorded(Chirp{.from = 80, .to = 10})});
  EXPECT_THAT(verdict(both), AllOf(HasSubstr("shot 1 "), HasSubstr("`sweep-channel")));
  EXPECT_EQ(verdict(both, {.named_channel = 1}), "");
  EXPECT_EQ(verdict(shot(recorded(Chirp{}), {}, {recorded(Chirp{})})), "");
}

TEST_F(PilotCheckTest, TheOddPilotIsNamedWhereverItComes) {
  Samples aborted = samples_of({}), faint = aborted, broken = aborted;
  aborted.resize(1700);
  for (double& sample : faint) sample *= 1e-3;
  std::fill_n(broken.begin() + 800, 300, 0);
  expect_odd(recorded(aborted), 6, "aborted");
  expect_odd(recorded(Samples(aborted.begin(), aborted.begin() + 300)), 6, "aborted");
  expect_odd(recorded(broken), 6, "drops out");
  expect_odd(recorded(faint, 6, 0), 6, "dead");
  expect_odd(recorded(Samples{}), 6, "noise");
  expect_odd(recorded(Chirp{.late_seconds = 0.004}), 6, "4 ms later");
  expect_odd(recorded(Chirp{.late_seconds = 0.024}, 9), 9, "24 ms later");
  expect_odd(recorded(Chirp{.degrees = 10}, 20), 21, "code 20");
  expect_odd(recorded(Chirp{}, 1, 0.1), 1, "fall quiet");
}

TEST_F(PilotCheckTest, FleetsAreSound) {
  const std::vector<Samples> fleets = {samples_of({}),
                                       samples_of({.degrees = 180}),
                                       samples_of({.from = 80, .to = 10}),
                                       samples_of({.from = 12, .to = 82}),
                                       samples_of({.from = 11, .to = 81}),
                                       samples_of({.to = 62.5, .seconds = 3}),
                                       samples_of({.from = 27.5, .seconds = 3}),
                                       samples_of({.to = 97.5, .seconds = 5}),
                                       samples_of({.power = 2}),
                                       pseudo_random(),
                                       pseudo_random()};
  for (const int code : {1, 6}) {
    for (std::size_t a = 0; a < fleets.size(); ++a) {
      std::vector<PilotEvidence> shots(8, shot(recorded(fleets[a], code)));
      for (const Samples& fleet : fleets) {
        shots.push_back(shot(recorded(fleet, code)));
        EXPECT_THAT(verdicts({shots[0], shots.back()}), ::testing::Each("")) << a;
      }
      EXPECT_THAT(verdicts(shots), ::testing::Each("")) << a;
    }
  }
}

}  // namespace
}  // namespace lagwise::survey
