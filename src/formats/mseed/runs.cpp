#include "formats/mseed/runs.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lagwise::formats::mseed {
namespace {

/// A day at 1,000 Hz is one trace, and a month is not.
constexpr Index kMostRunSamples = Index{1} << 27;
/// What is read to get at one record.
constexpr Index kExtentBytes = 128 << 10;
/// An extent spans no more of other channels at a time, so that a read stays near the data's size.
constexpr Index kMostForeignBytes = 32 << 10;

// What follows is held against the run's own clock, not against the record before it, so that small
// steps cannot add up.
bool continues(const Run& run, const Run& next, double slack_us = 0) {
  using namespace std::chrono;
  if (run.samples + next.samples > kMostRunSamples ||
      std::abs(next.interval_us - run.interval_us) > 1e-4 * run.interval_us) {
    return false;
  }
  const double elapsed_us = duration<double, std::micro>(next.start - run.start).count();
  const double first_error_us = elapsed_us - run.samples * run.interval_us;
  const double last_error_us =
      first_error_us + (next.samples - 1) * (next.interval_us - run.interval_us);
  const double rounding_us = run.may_be_rounded && next.may_be_rounded ? 100 : 1;
  return std::max(std::abs(first_error_us), std::abs(last_error_us)) <
         std::max(rounding_us + slack_us, run.interval_us / 20);
}

// Stamps may jitter by their last digit. Unlike a drift, they then return to the run's clock.
bool only_jitters(const Run& run, const Run& next, const Run& after) {
  const Run both{run.channel, run.start, run.interval_us, run.samples + next.samples,
                 run.may_be_rounded};
  return after.channel == run.channel && continues(run, next, 0.5) && continues(both, after);
}

}  // namespace

void RunIndex::add(const Record& record, Index offset) {
  using namespace std::chrono_literals;
  Run own{nullptr, record.start, record.interval_us, record.samples,
          record.version == 2 && record.start.time_since_epoch() % 100us == 0us};
  auto last = last_runs_.find(record.identifier);
  if (last == last_runs_.end()) {
    const int number = static_cast<int>(channels_.size()) + 1;
    channels_.push_back({std::string(record.identifier), channel_name(record), number});
    own.channel = &channels_.back();
    last = last_runs_.emplace(own.channel->identifier, 0).first;
  } else if (!continues(runs_[last->second], own)) {
    own.channel = runs_[last->second].channel;
  }
  if (own.channel != nullptr) {
    own.samples = 0;
    last->second = runs_.size();
    runs_.push_back(std::move(own));
  }
  Run& run = runs_[last->second];
  end_ = offset + record.bytes;
  Extent* extent = run.extents.empty() ? nullptr : &run.extents.back();
  if (extent != nullptr && extent->offset >= barrier_ && end_ - extent->offset <= kExtentBytes &&
      offset - extent->offset - extent->bytes <= kMostForeignBytes) {
    extent->bytes = static_cast<std::int32_t>(end_ - extent->offset);
  } else {
    run.extents.push_back(
        {offset, static_cast<std::int32_t>(record.bytes), static_cast<std::int32_t>(run.samples)});
  }
  run.is_confirmed = run.samples > 0;
  run.samples += record.samples;
}

void RunIndex::finish() {
  last_runs_.clear();
  std::ranges::stable_sort(
      runs_, {}, [](const Run& run) { return std::pair(run.channel->number, run.start); });
  // Records that arrived late lie out of order.
  std::vector<Run> joined;
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    Run& next = runs_[i];
    if (joined.empty() || joined.back().channel != next.channel ||
        !(continues(joined.back(), next) ||
          (i + 1 < runs_.size() && only_jitters(joined.back(), next, runs_[i + 1])))) {
      joined.push_back(std::move(next));
      continue;
    }
    Run& run = joined.back();
    for (Extent extent : next.extents) {
      extent.first_sample += static_cast<std::int32_t>(run.samples);
      run.extents.push_back(extent);
    }
    run.is_confirmed = true;
    run.samples += next.samples;
  }
  runs_ = std::move(joined);
  for (Run& run : runs_) run.extents.shrink_to_fit();
}

}  // namespace lagwise::formats::mseed
