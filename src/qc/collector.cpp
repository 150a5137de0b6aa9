#include "qc/collector.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "qc/drawing_list.hpp"

namespace lagwise::qc {
namespace {

Health health_of(const formats::TraceInfo& info, double rms) {
  if (info.is_dead()) return Health::marked_dead;
  if (std::isnan(rms)) return Health::not_finite;
  return rms == 0 ? Health::all_zero : Health::live;
}

void tally(const TraceName& name, Health health, bool auxiliary, double rms, Digest& digest) {
  ++digest.traces;
  if (auxiliary) {
    ++digest.auxiliary;
    // A spare auxiliary channel is rightly empty.
    if (health != Health::not_finite) return;
  } else {
    digest.lowest_shot = std::min(digest.lowest_shot, name.shot);
    digest.highest_shot = std::max(digest.highest_shot, name.shot);
  }
  if (health != Health::live) {
    ++digest.faults[health].count;
    digest.faults[health].first.add(name.number, name);
    digest.levels.add(name.number, {.worst = health});
    return;
  }
  const Index level = std::llround(20 * std::log10(rms) * LevelBin::kUnitsPerDb);
  digest.levels.add(name.number, {.live = 1, .sum = level, .lowest = level, .highest = level});
  digest.strongest.add({-level, name.number}, name);
}

/// Returns whether it has a symptom.
template <class T>
bool inspect(const Inspector& inspector, const Column& head, std::span<const T> trace, double rms,
             Channels& channels) {
  const auto [diagnosis, deviation, silence] = inspector.inspect(trace, rms);
  channels.add(
      {head.name, diagnosis ? std::nullopt : std::optional(20 * std::log10(deviation)), silence});
  if (!diagnosis) return false;
  channels.note(head.name, *diagnosis);
  auto& example = channels.examples[diagnosis->symptom];
  if (const std::pair key{-diagnosis->severity, head.name.number}; example.bar().admits(key)) {
    example.add(key, strip_of(head, trace));
  }
  return true;
}

}  // namespace

// Shots may share a number; then the name settles it, so that the order of the calls does not.
bool Evidence::prefers(const survey::Pilot& other, const std::optional<ShotRank>& shot) const {
  return !pilot || std::tie(shot, other.name) < std::tie(pilot->shot, pilot->pilot.name);
}

void Evidence::merge(Evidence& other) {
  before.merge(other.before);
  after.merge(other.after);
  channels.merge(other.channels);
  damage.merge(other.damage);
  sources.merge(other.sources);
  if (other.pilot && prefers(other.pilot->pilot, other.pilot->shot)) pilot = other.pilot;
}

Collector::Collector(std::optional<std::int32_t> wanted_shot)
    : evidence_{.wanted_shot = wanted_shot} {}

void Collector::begin(const Job& job) {
  evidence_.format =
      fmt::format("{}, {} samples, {} endian", job.input.format, job.input.sample_format,
                  job.input.byte_order == std::endian::big ? "big" : "little");
  evidence_.text_header = job.input.text;
  evidence_.before.interval_us = job.interval_us;
  evidence_.after.interval_us = job.output_interval_us;
  label_ = job.label;
  inspector_ = Inspector(job.interval_us);
  meters_.clear();
  meters_.emplace_back(job.interval_us);
  meters_.emplace_back(job.output_interval_us);
}

ShotRank Collector::rank_of(std::int32_t shot, bool auxiliary) const {
  return {auxiliary, evidence_.wanted_shot && shot != *evidence_.wanted_shot, shot};
}

template <class T>
void Collector::add(Stage stage, survey::TraceBatch<T>& batch, const Origin& origin) {
  if (batch.traces() == 0) return;
  const bool is_input = stage == Stage::before;
  Digest& whole = is_input ? evidence_.before : evidence_.after;
  std::unique_lock lock(mutex_);
  const DrawingList drawing(whole, origin.group, is_input);
  const auto spectrum_bar = whole.spectra.bar();
  lock.unlock();

  Digest part{.shortest = batch.samples(), .longest = batch.samples()};
  Channels channels;
  Damage damage;
  for (Index row = 0; row < batch.traces(); ++row) {
    const formats::TraceInfo& info = batch.info(row);
    const std::span<const T> trace = batch.trace(row);
    const Index position = is_input ? batch.position(row) : origin.traces_before + row;
    const double rms = rms_of(trace);
    const Column head{{position + 1, is_input ? label_(position) : std::to_string(position + 1),
                       info.record, info.channel, std::llround(info.offset), info.plain_code(),
                       info.receiver.line, info.receiver.point},
                      health_of(info, rms),
                      info.delay_ms};
    const bool auxiliary = info.is_auxiliary();
    const ShotRank rank = rank_of(info.record, auxiliary);
    tally(head.name, head.health, auxiliary, rms, part);
    part.count_in_shot(rank, 1);
    drawing.offer(head, rank, trace, part);

    const Digest::SpectrumKey lot{auxiliary, scrambled(head.name.number)};
    if (head.health == Health::live && spectrum_bar.admits(lot)) {
      std::vector<float> power = meters_[static_cast<int>(stage)].measure(trace, rms);
      if (!power.empty()) part.spectra.add(lot, std::move(power));
    }
    if (!is_input) continue;
    const bool is_inspected = head.health == Health::live && !auxiliary;
    if (!is_inspected) channels.add({head.name});
    const bool is_bad = !is_inspected || inspect(inspector_, head, trace, rms, channels);
    damage.add(head.name, auxiliary ? std::nullopt : std::optional(sketch_of(head, trace)), is_bad,
               origin.group);
  }
  channels.compare();
  lock.lock();
  whole.merge(part);
  evidence_.channels.merge(channels);
  evidence_.damage.merge(damage);
}

void Collector::see(Stage stage, survey::TraceBatch<float>& batch, const Origin& origin) {
  add(stage, batch, origin);
}

void Collector::see(Stage stage, survey::TraceBatch<double>& batch, const Origin& origin) {
  add(stage, batch, origin);
}

void Collector::see_shot(const survey::Shot& shot) {
  const std::lock_guard lock(mutex_);
  evidence_.sources.add(shot);
}

void Collector::see_pilot(const survey::Pilot& pilot, std::optional<std::int32_t> shot) {
  const auto rank = shot ? std::optional(rank_of(*shot, false)) : std::nullopt;
  const std::lock_guard lock(mutex_);
  if (evidence_.prefers(pilot, rank)) evidence_.pilot = ShownPilot{pilot, rank};
}

}  // namespace lagwise::qc
