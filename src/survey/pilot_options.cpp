#include "survey/pilot_options.hpp"

#include "core/fail.hpp"
#include "survey/sweep.hpp"

namespace lagwise::survey {
namespace {

// The numbers of a value that has passed as `option`'s, without that option's own check.
std::vector<double> numbers_of(options::Option option, std::string_view text) {
  option.check = nullptr;
  option.default_value = text;
  return options::Settings().numbers(option);
}

}  // namespace

void check_window(std::string_view text) {
  const std::vector<double> times = numbers_of(kSweepWindow, text);
  if (times[1] <= times[0]) options::refuse_value("T0:T1 with 0 <= T0 < T1", text);
}

void check_lags(std::string_view text) {
  const std::vector<double> lags = numbers_of(kLags, text);
  if (lags[1] < lags[0]) options::refuse_value("FIRST:LAST with FIRST no greater than LAST", text);
  if (lags[1] - lags[0] >= formats::kMostSamples) {
    options::refuse_value(fmt::format("at most {} lags", formats::kMostSamples), text);
  }
}

std::vector<options::OptionGroup> pilot_options() {
  return {
      {"Pilot (by default each shot's own, as its headers mark it)",
       {&kSweep, &kSweepTrace, &kSweepChannel, &kSweepLinear, &kTaper, &kTaperShape, &kPhase,
        &kSweepLength, &kSweepWindow, &kSweepDelay, &kFlipPolarity, &kResamplePilot, &kTrustPilot}},
      formats::reading_options("To override the pilot's name and headers", "sweep-")};
}

Lags wanted_lags(const options::Settings& settings, const std::function<double()>& interval_us) {
  if (const std::vector<double> lags = settings.numbers(kLags); !lags.empty()) {
    return {static_cast<Index>(lags[0]), static_cast<Index>(lags[1])};
  }
  if (const std::optional<double> seconds = settings.real(kListen)) {
    return {0, samples_in(*seconds, interval_us(), "a listening time") - 1};
  }
  return settings.has(kCircular) ? Lags::full() : Lags::valid();
}

}  // namespace lagwise::survey
