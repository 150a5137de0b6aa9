#include "formats/recorders/recorder_source.hpp"

#include <cmath>
#include <utility>

#include "core/fail.hpp"
#include "formats/file_options.hpp"

namespace lagwise::formats {

int code_of_direction(char letter) {
  if (letter == 'Z') return kVertical;
  if (letter == 'N' || letter == 'X' || letter == '1') return kInline;
  if (letter == 'E' || letter == 'Y' || letter == '2') return kCrossline;
  return code_of(Role::seismic);
}

void place(Station& station, double x, double y, double elevation) {
  // Recorders fill what they do not know with ones, or with the largest number.
  constexpr double kFarthest = 1e9;
  if (std::abs(x) < kFarthest && std::abs(y) < kFarthest) {
    station.x = x;
    station.y = y;
  }
  if (std::abs(elevation) < kFarthest) station.elevation = elevation;
}

RecorderSource::RecorderSource(const Format& format, std::unique_ptr<ByteInput> input,
                               const ReadOptions& options, Warn warn)
    : input_(std::move(input)),
      warn_(std::move(warn)),
      damaged_end_(options, warn_),
      salvage_option_(options.prefix + std::string(kSalvage.name)) {
  refuse_layout_options(options, input_->name(), format.title);
  if (options.settings.has(kIgnoreWeighting)) {
    fail(ErrorCode::invalid_argument, "`{}{}` is for SEG-Y, but {} is {}", options.prefix,
         kIgnoreWeighting.name, input_->name(), format.title);
  }
  description_.name = input_->name();
  description_.format = format.name;
  description_.is_empty = true;
  description_.traces = description_.likely_traces = 0;
  description_.one_length = true;
  description_.is_pipe = !input_->size();
  description_.interval_us = given_interval_us(options);
  description_.interval_is_given = description_.interval_us.has_value();
  description_.states_records = true;
}

void RecorderSource::state_interval(double interval_us) {
  if (!description_.interval_us && interval_us > 0) description_.interval_us = interval_us;
}

void RecorderSource::count_traces(Index traces, Index samples) {
  if (std::exchange(description_.is_empty, false)) description_.samples = samples;
  description_.one_length &= samples == description_.samples;
  description_.traces = description_.likely_traces = *description_.traces + traces;
}

void RecorderSource::stop_at(Index offset, const std::string& problem, Index whole_traces) const {
  damaged_end_.report(fmt::format("{}: {}", description_.name, problem), *input_, whole_traces,
                      offset);
}

void RecorderSource::check_limit(Index entries, Index limit, std::string_view what) const {
  if (entries <= limit) return;
  fail(ErrorCode::limit_exceeded, "{} has over {} {}, which is the limit for a file; split it",
       description_.name, limit, what);
}

}  // namespace lagwise::formats
