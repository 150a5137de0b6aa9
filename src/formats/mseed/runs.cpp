#include "formats/mseed/runs.hpp"

#include <algorithm>
#include <cmath>

namespace lagwise::formats::mseed {
namespace {

/// A day at 1,000 Hz is one trace, and a month is not.
constexpr Index kMostRunSamples = Index{1} << 27;
/// What is read to get at one record.
constexpr Index kExtentBytes = 128 << 10;
/// An extent spans no more of other channels at a time, so that a read stays near the data's size.
constexpr Index kMostForeignBytes = 32 << 10;

// A record is held against the run's own clock, not against the record before it, so that small
// steps cannot add up.
bool continues(const Run& run, const Record& record) {
  using namespace std::chrono;
  if (run.samples + record.samples > kMostRunSamples ||
      std::abs(record.interval_us - run.interval_us) > 1e-4 * run.interval_us) {
    return false;
  }
  const double elapsed_us = duration<double, std::micro>(record.start - run.start).count();
  const double first_error_us = elapsed_us - run.samples * run.interval_us;
  const double last_error_us =
      first_error_us + (record.samples - 1) * (record.interval_us - run.interval_us);
  // Version 2 rounds its times to 0.1 ms, unless blockette 1001 adds the microseconds.
  const auto is_coarse = [](Time time) { return time.time_since_epoch() % 100us == 0us; };
  const double rounding_us =
      record.version == 2 && is_coarse(record.start) && is_coarse(run.start) ? 100 : 1;
  return std::max(std::abs(first_error_us), std::abs(last_error_us)) <
         std::max(rounding_us, run.interval_us / 20);
}

}  // namespace

void RunIndex::add(const Record& record, Index offset) {
  auto last = last_runs_.find(record.identifier);
  if (last == last_runs_.end()) {
    const Channel& channel =
        channels_.emplace_back(Channel{std::string(record.identifier), channel_name(record),
                                       static_cast<int>(channels_.size()) + 1});
    last = last_runs_.emplace(channel.identifier, runs_.size()).first;
    runs_.push_back({&channel, record.start, record.interval_us});
  } else if (const Run& run = runs_[last->second]; !continues(run, record)) {
    last->second = runs_.size();
    runs_.push_back({run.channel, record.start, record.interval_us});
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
  run.samples += record.samples;
}

void RunIndex::finish() {
  last_runs_.clear();
  std::ranges::stable_sort(runs_, {}, [](const Run& run) { return run.channel->number; });
  for (Run& run : runs_) run.extents.shrink_to_fit();
}

}  // namespace lagwise::formats::mseed
