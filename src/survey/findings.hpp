// What a job notices about its traces and shots, and about itself.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "lagwise/job.hpp"

namespace lagwise::survey {

/// 1234567 as "1,234,567".
std::string grouped(Index number);

/// A kind of trace or shot that is counted.
struct CountKind {
  std::string_view name;
  /// {0} stands for "3 traces (traces 4, 9, 12)", and {1} for the number alone.
  std::string_view message;
  bool is_warning = false;
  std::string_view noun = "trace";
};

inline constexpr CountKind kNotFinite{
    "not_finite", "non-finite samples in {0}; the results there are not finite", true};

/// Counts traces or shots of one kind, and remembers the names of the first few.
class Tally {
 public:
  Tally() = default;
  explicit Tally(const CountKind& kind)
      : message_(kind.message), noun_(kind.noun), is_warning_(kind.is_warning) {}

  /// `label` is what follows the noun in a message.
  void add(const std::string& label);
  void merge(const Tally& later);

  Index count() const { return count_; }
  /// For example "3 traces (traces 4, 9, 12)".
  std::string describe() const;
  JobCount summarise(const std::string& name) const;
  /// For sending it to another process.
  auto fields() { return std::tie(message_, noun_, is_warning_, count_, first_labels_); }

 private:
  std::string message_;
  std::string noun_;
  bool is_warning_ = false;
  Index count_ = 0;
  std::vector<std::string> first_labels_;
};

struct SpotChecks {
  Index outputs = 0;
  /// The largest error, as a fraction of its output's bound.
  double worst = 0;

  void merge(const SpotChecks& other);
};

/// Those of consecutive parts of a job merge to those of the whole, however it was divided.
struct Findings {
  std::map<std::string, Tally, std::less<>> counts;
  /// By the step's place in the job.
  std::map<Index, SpotChecks> checks;
  /// The shot log's columns and values, by the position of each shot's first trace.
  std::map<Index, Facts> log;

  void add(const CountKind& kind, const std::string& label);
  /// An empty one if none was counted.
  Tally of(const CountKind& kind) const;
  void merge(const Findings& later);
  auto fields() { return std::tie(counts, checks, log); }
};

}  // namespace lagwise::survey
