// Sorts the pieces of continuous records into receivers.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "formats/text/clock.hpp"
#include "survey/continuous/shot_cutter.hpp"

namespace lagwise::survey {

struct TimeSpan {
  formats::Time first = formats::Time::max();
  formats::Time last = formats::Time::min();

  void add(formats::Time time) {
    first = std::min(first, time);
    last = std::max(last, time);
  }
  std::string text() const {
    return fmt::format("from {} to {}", formats::iso_time(first), formats::iso_time(last));
  }
};

double common_interval_us(const std::vector<std::unique_ptr<formats::Source>>& inputs);

/// Fills in the survey's receivers, and returns the span of all their pieces.
TimeSpan find_receivers(ShotCutter::Survey& survey, bool salvages, const formats::Warn& warn);

/// Otherwise its channel is only its place in its file, and may repeat from file to file.
bool is_known_by_channel(const Receiver& receiver);

/// From 1, unless they are known by their channels.
void number_channels(std::vector<Receiver>& receivers);

/// "a, b, c and 7 more"
std::string first_few(const std::vector<std::string>& names);

}  // namespace lagwise::survey
