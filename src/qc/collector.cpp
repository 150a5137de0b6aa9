#include "qc/collector.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lagwise::qc {
namespace {

// One to one, and with no period that could fall in step with a shot's channels.
std::uint64_t scrambled(std::uint64_t number) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  number *= kGoldenRatio;
  return (number ^ (number >> 32)) * kGoldenRatio;
}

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
  const Index level = std::llround(20 * std::log10(rms) * Levels::kUnitsPerDb);
  digest.levels.add(name.number, {.live = 1, .sum = level, .lowest = level, .highest = level});
  digest.strongest.add({-level, name.number}, name);
}

}  // namespace

// Shots may share a number; then the name settles it, so that the order of the calls does not.
bool Evidence::prefers(const survey::Pilot& other, const std::optional<ShotRank>& shot) const {
  return !pilot || std::tie(shot, other.name) < std::tie(pilot->shot, pilot->pilot.name);
}

void Evidence::merge(Evidence& other) {
  before.merge(other.before);
  after.merge(other.after);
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
  meters_.clear();
  meters_.emplace_back(job.interval_us);
  meters_.emplace_back(job.output_interval_us);
}

ShotRank Collector::rank_of(std::int32_t shot, bool auxiliary) const {
  return {auxiliary, evidence_.wanted_shot && shot != *evidence_.wanted_shot, shot};
}

template <class T>
void Collector::add(Stage stage, survey::TraceBatch<T>& batch) {
  if (batch.traces() == 0) return;
  Digest& whole = stage == Stage::before ? evidence_.before : evidence_.after;
  // The bars only fall, so a trace that misses one now would be dropped in the end.
  std::unique_lock lock(mutex_);
  const auto column_bar = whole.columns.bar();
  const auto spectrum_bar = whole.spectra.bar();
  lock.unlock();

  Digest part{.shortest = batch.samples(), .longest = batch.samples()};
  for (Index row = 0; row < batch.traces(); ++row) {
    const formats::TraceInfo& info = batch.info(row);
    const std::span<const T> trace = batch.trace(row);
    const TraceName name{batch.position(row) + 1, label_(batch.position(row)), info.record,
                         info.channel, std::llround(info.offset)};
    const bool auxiliary = info.is_auxiliary();
    const double rms = rms_of(trace);
    const Health health = health_of(info, rms);
    const ShotRank rank = rank_of(name.shot, auxiliary);
    tally(name, health, auxiliary, rms, part);
    part.count_in_shot(rank, 1);

    const Digest::ColumnKey place{rank, std::abs(name.offset), name.number};
    if (!column_bar || place < *column_bar) {
      Column column{name, health, info.delay_ms};
      reduce_to_cells(trace, column);
      part.columns.add(place, std::move(column));
    }
    const Digest::SpectrumKey lot{auxiliary, scrambled(name.number)};
    if (health == Health::live && (!spectrum_bar || lot < *spectrum_bar)) {
      std::vector<float> power = meters_[static_cast<int>(stage)].measure(trace, rms);
      if (!power.empty()) part.spectra.add(lot, std::move(power));
    }
  }
  lock.lock();
  whole.merge(part);
}

void Collector::see(Stage stage, survey::TraceBatch<float>& batch) { add(stage, batch); }

void Collector::see(Stage stage, survey::TraceBatch<double>& batch) { add(stage, batch); }

void Collector::see_pilot(const survey::Pilot& pilot, std::optional<std::int32_t> shot) {
  const auto rank = shot ? std::optional(rank_of(*shot, false)) : std::nullopt;
  const std::lock_guard lock(mutex_);
  if (evidence_.prefers(pilot, rank)) evidence_.pilot = ShownPilot{pilot, rank};
}

}  // namespace lagwise::qc
