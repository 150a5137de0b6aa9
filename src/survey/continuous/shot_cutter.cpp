#include "survey/continuous/shot_cutter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "survey/continuous/interpolator.hpp"
#include "survey/continuous/recordings.hpp"

namespace lagwise::survey {

ShotCutter::ShotCutter(Survey survey) : survey_(std::move(survey)) {
  const formats::Description& first = survey_.inputs[0]->description();
  const Index others = std::ssize(survey_.inputs) - 1;
  const Index traces = std::ssize(survey_.shots) * std::ssize(survey_.receivers);
  description_ = {.name = "the shots cut from " + first.name +
                          (others > 0 ? fmt::format(" and {} more", others) : ""),
                  .format = first.format,
                  .sample_format = first.sample_format,
                  .byte_order = first.byte_order,
                  .traces = traces,
                  .likely_traces = traces,
                  .samples = survey_.samples,
                  .one_length = true,
                  .interval_us = survey_.interval_us,
                  .interval_is_given = true,
                  .states_records = true,
                  .sweep = first.sweep};
  for (const auto& input : survey_.inputs) {
    description_.float64 |= input->description().float64;
    description_.correlated |= input->description().correlated;
  }
  expect_stretches(survey_.samples);
}

void ShotCutter::expect_stretches(Index samples) const {
  if (survey_.gather == Gather::receiver) {
    const auto [first, last] = std::ranges::minmax(survey_.shots, {}, &formats::TimedShot::time);
    const double spread =
        (last.time - first.time) / std::chrono::microseconds(1) / survey_.interval_us;
    samples += static_cast<Index>(std::min(spread, 1e12));
  }
  for (const auto& input : survey_.inputs) {
    if (auto* blocks = dynamic_cast<BlockSource*>(input.get())) blocks->expect_window(samples);
  }
}

Index ShotCutter::shot_of(Index trace) const {
  return survey_.gather == Gather::shot ? trace / std::ssize(survey_.receivers)
                                        : trace % std::ssize(survey_.shots);
}

Index ShotCutter::receiver_of(Index trace) const {
  return survey_.gather == Gather::shot ? trace % std::ssize(survey_.receivers)
                                        : trace / std::ssize(survey_.shots);
}

bool ShotCutter::is_recorded(Index shot) const {
  return std::ranges::any_of(survey_.receivers, [&](const Receiver& receiver) {
    return receiver.timeline.holds(survey_.shots[shot].time, survey_.samples);
  });
}

formats::TraceRun ShotCutter::find(Index first, Index most) {
  const Index traces = description_.traces.value_or(0);
  if (first >= traces) return {.first = traces};
  return {first, std::min(most, traces - first), survey_.samples};
}

void ShotCutter::list(Index first, std::span<formats::TraceInfo> infos) const {
  for (Index row = 0; row < std::ssize(infos); ++row) {
    const Index s = shot_of(first + row);
    const Index r = receiver_of(first + row);
    const formats::TimedShot& shot = survey_.shots[s];
    const Receiver& receiver = survey_.receivers[r];
    const formats::Station& place = receiver.station;
    const bool has_offset = shot.source.has_coordinates() && place.has_coordinates();
    infos[row] = {
        .record = shot.number,
        .channel = receiver.channel,
        .starts_record = r == 0 || survey_.gather == Gather::receiver,
        .code = locate(s, r) ? receiver.code : static_cast<int>(formats::Role::dead),
        .source = shot.source,
        .receiver = place,
        .offset = has_offset ? std::hypot(place.x - shot.source.x, place.y - shot.source.y) : 0,
        .start = shot.time,
        .interval_us = survey_.interval_us,
        .sweep = receiver.sweep,
        .pilot = shot.pilot};
  }
}

template <class T>
void ShotCutter::cut(Index first, Index traces, std::span<T> samples,
                     formats::ReadBuffer& buffer) const {
  const Index length = survey_.samples;
  Interpolator<T> interpolate;
  std::vector<T> recorded;
  for (Index row = 0; row < traces; ++row) {
    const std::span<T> trace = samples.subspan(row * length, length);
    const Index receiver = receiver_of(first + row);
    const Timeline& timeline = survey_.receivers[receiver].timeline;
    const std::optional<Cut> cut = locate(shot_of(first + row), receiver);
    if (!cut) {
      std::ranges::fill(trace, 0);
    } else if (cut->fraction == 0) {
      timeline.read(cut->unbroken, cut->first, trace, buffer);
    } else {
      recorded.resize(length + 2 * kInterpolationReach);
      timeline.read<T>(cut->unbroken, cut->first - kInterpolationReach, recorded, buffer);
      interpolate(recorded, cut->fraction, trace);
    }
  }
}

template void ShotCutter::cut(Index, Index, std::span<float>, formats::ReadBuffer&) const;
template void ShotCutter::cut(Index, Index, std::span<double>, formats::ReadBuffer&) const;

void ShotCutter::read(const formats::TraceRun& run, const formats::TraceRows& rows,
                      formats::ReadBuffer& buffer) const {
  list(run.first, rows.infos.first(run.traces));
  std::ranges::fill(rows.headers, formats::OriginalHeader{});
  std::visit([&](auto samples) { cut(run.first, run.traces, samples, buffer); }, rows.samples);
}

}  // namespace lagwise::survey
