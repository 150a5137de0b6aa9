// Where a job's time goes.
#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace lagwise::steps {

/// The stages of every job. Each step adds its own, such as "stacking".
namespace stage {
/// The part of reading that one thread at a time does: headers, pilots, and all of a pipe.
inline constexpr std::string_view kFinding = "finding";
inline constexpr std::string_view kReading = "reading";
inline constexpr std::string_view kDecoding = "decoding";
inline constexpr std::string_view kPlanning = "planning";
inline constexpr std::string_view kCorrelating = "correlating";
inline constexpr std::string_view kChecking = "checking";
inline constexpr std::string_view kObserving = "QC";
inline constexpr std::string_view kEncoding = "encoding";
inline constexpr std::string_view kWriting = "writing";
}  // namespace stage

/// Seconds in each stage, summed over threads.
class StageTimes {
 public:
  using Entry = std::pair<std::string, double>;

  /// Counts the time since the last lap, or since this was made, towards `name`.
  void lap(std::string_view name) {
    const Clock::time_point now = Clock::now();
    add(name, std::chrono::duration<double>(now - last_).count());
    last_ = now;
  }
  /// Counts it towards nothing.
  void restart() { last_ = Clock::now(); }

  void add(std::string_view name, double seconds) {
    const auto found = std::ranges::find(entries_, name, &Entry::first);
    (found != entries_.end() ? *found : entries_.emplace_back(name, 0)).second += seconds;
  }
  void merge(const StageTimes& other) {
    for (const auto& [name, seconds] : other.entries_) add(name, seconds);
  }

  const std::vector<Entry>& entries() const { return entries_; }
  /// For sending it to another process.
  auto fields() { return std::tie(entries_); }

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<Entry> entries_;
  Clock::time_point last_ = Clock::now();
};

}  // namespace lagwise::steps
