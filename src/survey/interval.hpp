#pragma once

#include <optional>
#include <string_view>

#include "survey/inputs.hpp"

namespace lagwise::survey {

/// The sample interval of a job's input, which its headers may leave open or contradict.
class Interval {
 public:
  explicit Interval(const Inputs& inputs);

  /// Nothing if it is unknown, or in doubt.
  std::optional<double> known_us() const { return other_us_ ? std::nullopt : stated_us_; }
  /// Throws unless it is known. `option` is the one that needs it.
  double require_us(std::string_view option) const;

  /// A pilot's interval fills a blank, and settles which header is right. Returns false if it is
  /// neither's.
  bool settle(double pilot_interval_us);
  /// Says what the headers disagree about. Empty if they do not.
  std::string doubt() const;

  /// Throws if a trace states another.
  void check(const formats::TraceInfo& info, Index position) const;

 private:
  const Inputs& inputs_;
  std::optional<double> stated_us_;
  std::optional<double> other_us_;
};

/// round(seconds / interval) + 1: the samples from time 0 to that time. `what` names it in errors.
Index samples_in(double seconds, double interval_us, const char* what);

}  // namespace lagwise::survey
