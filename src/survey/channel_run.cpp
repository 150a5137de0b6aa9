#include "survey/channel_run.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>

namespace lagwise::survey {
namespace {

using formats::TraceInfo;

// Auxiliary traces are often numbered on their own, so channel 1 may come twice in a shot.
bool is_same_channel(const TraceInfo& one, const TraceInfo& other) {
  return one.channel == other.channel && one.is_auxiliary() == other.is_auxiliary();
}

constexpr std::size_t kHashFactor = 1'000'003;

std::size_t hash_of_receiver(const TraceInfo& trace) {
  const formats::Station& at = trace.receiver;
  std::size_t hash = 0;
  for (const double part : {std::max(trace.plain_code(), 1) + 0.0, at.line, at.point, at.x, at.y}) {
    hash = hash * kHashFactor + std::hash<double>()(part);
  }
  return hash;
}

}  // namespace

bool is_other_sensor_of_shot(const TraceInfo& one, const TraceInfo& other) {
  const auto is_located = [](const TraceInfo& trace) {
    return (trace.source.has_number() || trace.source.has_coordinates()) &&
           trace.receiver.has_coordinates();
  };
  const auto is_component = [](const TraceInfo& trace) {
    return trace.role() == formats::Role::seismic && trace.plain_code() > 1;
  };
  if (one.record == 0 || one.source != other.source || one.is_auxiliary()) return false;
  return (is_located(one) && is_located(other) && one.receiver != other.receiver) ||
         (is_component(one) && is_component(other) && one.plain_code() != other.plain_code());
}

void ChannelRun::add(const TraceInfo& next) {
  if (traces == 0) first = next;
  rises = rises && (traces == 0 || next.channel > last.channel);
  last = next;
  ++traces;
}

bool ChannelRun::starts_again(const TraceInfo& next) const {
  if (is_same_channel(next, first)) {
    return !is_same_channel(last, first) && !is_other_sensor_of_shot(first, next);
  }
  // Either record may lack its first channels, or the spread may have rolled. An order such as by
  // offset, or odd channels before even ones, has no run that rises almost without gaps.
  const Index span = Index{last.channel} - first.channel;
  const bool is_of_one_class =
      next.is_auxiliary() == first.is_auxiliary() || (next.is_dead() && !last.is_auxiliary());
  return rises && span > 0 && 4 * traces > 3 * span && is_of_one_class &&
         4 * std::abs(Index{next.channel} - first.channel) <= span;
}

bool ChannelRun::goes_on_in_next_file(const TraceInfo& next) const {
  if (is_same_channel(next, first)) return is_other_sensor_of_shot(first, next);
  // A shot's auxiliary traces may have a file of their own.
  const bool is_other_class = first.record != 0 && !first.is_dead() &&
                              next.is_auxiliary() != first.is_auxiliary() &&
                              next.is_auxiliary() != last.is_auxiliary();
  return is_other_class || first.channel > last.channel || next.channel > last.channel;
}

void SensorCount::clear() {
  sensors_.clear();
  receivers_.clear();
  varies_ = false;
}

void SensorCount::add(const TraceInfo& trace) {
  constexpr std::size_t kMostCounted = 1 << 18;
  const bool is_blank = trace.channel == 0;
  if (trace.is_dead() || (is_blank && trace.is_auxiliary()) || sensors_.size() == kMostCounted)
    return;
  if (sensors_.empty()) first_channel_ = trace.channel;
  varies_ |= trace.channel != first_channel_;
  receivers_.push_back(hash_of_receiver(trace));
  // Many blank channels among numbered ones may be a record of their own.
  // Only a record's number can hold together lines that are numbered on their own.
  const std::size_t receiver =
      trace.record != 0 ? receivers_.back() : hash_of_receiver({.code = trace.code});
  sensors_.push_back(is_blank ? 0 : receiver * kHashFactor + trace.channel);
}

bool SensorCount::has_receiver(const TraceInfo& trace) const {
  return std::ranges::find(receivers_, hash_of_receiver(trace)) != receivers_.end();
}

bool SensorCount::last_repeats() const {
  return varies_ && sensors_.back() != 0 && std::ranges::count(sensors_, sensors_.back()) > 1;
}

Index SensorCount::repeats() {
  if (!varies_) return 0;
  std::ranges::sort(sensors_);
  const bool has_blanks = sensors_.size() > 2 && sensors_[2] == 0;
  return std::ssize(std::ranges::unique(sensors_)) + (has_blanks ? 1 : 0);
}

}  // namespace lagwise::survey
