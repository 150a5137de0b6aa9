#include "survey/pilot_file.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/fail.hpp"
#include "survey/shot_scanner.hpp"

namespace lagwise::survey {
namespace {

using formats::Role;

constexpr Index kMostPilots = 1'000'000;

}  // namespace

Pilot read_pilot(const Inputs& inputs, const formats::TraceRun& run, std::string name,
                 Pilot::Origin origin) {
  const formats::Description& file = inputs.description();
  Pilot pilot{std::move(name), origin, std::vector<double>(run.samples), file.interval_us};
  formats::TraceInfo info;
  formats::OriginalHeader header;
  formats::ReadBuffer buffer;
  inputs.read(run, {{&info, 1}, {&header, 1}, std::span(pilot.samples)}, buffer);
  if (info.interval_us > 0 && !file.interval_is_given &&
      !formats::is_same_interval(file.interval_us.value_or(0), info.interval_us)) {
    pilot.interval_us = info.interval_us;
  }
  pilot.delay_ms = info.delay_ms;
  pilot.sweep = info.sweep.length_ms > 0 ? info.sweep : file.sweep;
  pilot.code = info.code;
  pilot.channel = info.channel;
  if (info.is_dead()) std::ranges::fill(pilot.samples, 0);
  return pilot;
}

PilotFile::PilotFile(const formats::ReadOptions& file, std::optional<Index> chosen,
                     std::optional<double> trace_interval_us, const formats::Warn& warn)
    : traces_(formats::open_pilot_source(file, trace_interval_us, warn)) {
  const std::string& name = description().name;
  if (chosen) {
    const formats::TraceRun run = traces_.find(*chosen - 1, 1);
    if (run.traces == 0) {
      fail(ErrorCode::invalid_argument, "expected a `sweep-trace` among the {} of {}, but got {}",
           run.first, name, *chosen);
    }
    entries_.push_back({0, run});
    return;
  }
  index_traces();
  if (entries_.empty()) fail(ErrorCode::bad_data, "the pilot {} is empty: it has no trace", name);
  if (count() > 1 && entries_[0].run.samples == 1) {
    fail(ErrorCode::bad_data,
         "the pilot {} holds {} traces of one sample; save one pilot as an array with one axis",
         name, count());
  }
}

void PilotFile::index_traces() {
  const auto rank_of = [](Role role) { return role == Role::sweep ? 2 : role == Role::reference; };
  const Index traces = traces_.find(formats::kMostSamples, 1).first;
  int best = 0;
  std::set<std::int32_t> shots_of_dead;
  std::set<Role> roles;
  for_each_trace(traces_, {0, traces}, [&](const Shot::Trace& trace) {
    const int rank = rank_of(trace.info.role());
    if (trace.info.is_dead() && shots_of_dead.size() < 2) shots_of_dead.insert(trace.info.record);
    if (!trace.info.is_dead()) roles.insert(trace.info.role());
    if (rank > best) entries_.clear();
    best = std::max(best, rank);
    if (rank == best) entries_.push_back({trace.info.record, trace.run});
    if (count() > kMostPilots) {
      fail(ErrorCode::limit_exceeded, "{} holds more pilots than the limit of {}; split the job",
           description().name, kMostPilots);
    }
  });
  if (best == 0 && roles.size() > 1) {
    fail(ErrorCode::bad_data,
         "{} holds traces of several kinds, and none of code 6 (sweep) or 21 (reference); choose "
         "the pilot with `sweep-trace N`",
         description().name);
  }
  // A dead trace of another shot may be that shot's pilot, and then this one is not for all.
  if (count() == 1) shots_of_dead.erase(entries_[0].shot);
  serves_all_ = count() == 1 && shots_of_dead.empty();
}

Pilot PilotFile::read(Index index, std::string name) const {
  return read_pilot(traces_, entries_[index].run, std::move(name), Pilot::Origin::file);
}

Index PilotFile::take(const Shot& shot) {
  const std::string& name = description().name;
  if (const Index named = shot.lead.info.pilot; named > 0) {
    if (named <= count()) return named - 1;
    fail(ErrorCode::bad_data, "{} has no pilot: it used sweep {}, but {} holds only {}", shot.name,
         named, name, count());
  }
  if (turns_.empty()) {
    // Numbering may start from 0.
    by_number_ = std::ranges::any_of(entries_, &Entry::shot) &&
                 (shot.number != 0 || !std::ranges::all_of(entries_, &Entry::shot));
    for (Index i = 0; i < count(); ++i)
      turns_[by_number_ ? entries_[i].shot : 0].pilots.push_back(i);
  }
  const auto found = turns_.find(by_number_ ? shot.number : 0);
  if (found == turns_.end()) {
    fail(ErrorCode::bad_data,
         "{} has no pilot: none of the {} in {} has its field record number; add it, or leave the "
         "shot out with `omit-records`",
         shot.name, count(), name);
  }
  // One pilot serves every record with its number at one point, and several serve them in turn.
  auto& [pilots, taken, source] = found->second;
  const formats::Station& own = shot.lead.info.source;
  if (pilots.size() == 1) {
    if (source.has_number() && own.has_number() && source.point != own.point) {
      fail(ErrorCode::bad_data,
           "{} has no pilot: the one with its number in {} is that of an earlier record at "
           "another source point; give each record its own number",
           shot.name, name);
    }
    source = own;
    ++taken;
    return pilots[0];
  }
  if (taken++ < std::ssize(pilots)) return pilots[taken - 1];
  fail(ErrorCode::bad_data,
       "{} has no pilot: the shots before it took all {} {}in {}; give one for each shot",
       shot.name, pilots.size(), by_number_ ? "with its number " : "", name);
}

void PilotFile::check_all_taken() const {
  // Where other numbers have a pilot for each record, a lone one has lost its fellows.
  const bool each_is_alone = std::ranges::none_of(turns_, [](const auto& each) {
    return each.second.taken > 0 && each.second.pilots.size() > 1;
  });
  for (const auto& [number, turns] : turns_) {
    if (each_is_alone || turns.taken == 0 || turns.taken == std::ssize(turns.pilots)) continue;
    fail(ErrorCode::bad_data,
         "{} holds {} trace{}{}, but the input has {} shot{} for them, so their order cannot match "
         "them; give one pilot for each shot, or choose one for all with `sweep-trace N`",
         description().name, turns.pilots.size(), turns.pilots.size() == 1 ? "" : "s",
         by_number_ ? fmt::format(" of shot {}", number) : "", turns.taken,
         turns.taken == 1 ? "" : "s");
  }
}

}  // namespace lagwise::survey
