#include "survey/interval.hpp"

#include <cmath>

#include "core/fail.hpp"

namespace lagwise::survey {

using formats::is_same_interval;

Interval::Interval(const Inputs& inputs)
    : inputs_(inputs),
      stated_us_(inputs.description().interval_us),
      other_us_(inputs.description().other_interval_us) {
  if (inputs.description().interval_is_given) other_us_.reset();
}

std::string Interval::doubt() const {
  if (!other_us_) return "";
  return fmt::format("the file's header gives a sample interval of {:g} us and its traces {:g} us",
                     stated_us_.value_or(0), *other_us_);
}

double Interval::require_us(std::string_view option) const {
  if (const std::optional<double> interval_us = known_us()) return *interval_us;
  fail(ErrorCode::bad_data, "`{}` needs the sample interval, but {}; pass `interval MS`", option,
       other_us_ ? doubt() : "no header gives it");
}

bool Interval::settle(double pilot_interval_us) {
  const auto agrees = [&](std::optional<double> own) {
    return own && is_same_interval(pilot_interval_us, *own);
  };
  if (stated_us_ && !agrees(stated_us_) && !agrees(other_us_)) return false;
  if (!agrees(stated_us_)) stated_us_ = other_us_.value_or(pilot_interval_us);
  other_us_.reset();
  return true;
}

void Interval::check(const formats::TraceInfo& info, Index position) const {
  const std::optional<double> usual = other_us_ ? other_us_ : stated_us_;
  if (!usual || info.interval_us == *usual || info.interval_us == 0 || info.is_dead() ||
      inputs_.description().interval_is_given || is_same_interval(*usual, info.interval_us)) {
    return;
  }
  fail(ErrorCode::bad_data,
       "{} has a sample interval of {:g} us, but the job's is {:g} us; {}, or pass "
       "`interval` if the header is wrong",
       inputs_.trace_name(position), info.interval_us, *usual,
       info.is_auxiliary() ? "leave it out with `drop-aux`" : "split the file");
}

Index samples_in(double seconds, double interval_us, const char* what) {
  const double steps = std::round(seconds * 1e6 / interval_us);
  if (!(seconds >= 0 && steps < formats::kMostSamples)) {
    fail(ErrorCode::invalid_argument,
         "expected {} from 0 s up to the limit of {} samples, but got {:g} s at {:g} ms", what,
         formats::kMostSamples, seconds, interval_us / 1000);
  }
  return static_cast<Index>(steps) + 1;
}

}  // namespace lagwise::survey
