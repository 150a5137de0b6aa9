#include "survey/inputs.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"

namespace lagwise::survey {
namespace {

using formats::Description;
using formats::TraceRun;

// Later files are opened again when their turn comes, so that memory does not grow with them.
constexpr Index kMostHeld = 1024;

void add(std::optional<Index>& total, std::optional<Index> count) {
  total = total && count ? std::optional(*total + *count) : std::nullopt;
}

}  // namespace

Inputs::Inputs(const std::vector<formats::ReadOptions>& files, const formats::Warn& warn)
    : warn_(warn), entries_(files.size()) {
  for (Index i = 0; i < std::ssize(files); ++i) {
    Entry& entry = entries_[i];
    entry.options = files[i];
    const bool is_pipe = open(entry).description().is_pipe;
    admit(i);
    if (i >= kMostHeld && !is_pipe) entry.source.reset();
  }
}

Inputs::Inputs(std::unique_ptr<Source> only) : entries_(1) {
  entries_[0].source = std::move(only);
  admit(0);
}

Inputs::Inputs(std::vector<std::unique_ptr<Source>> sources) : entries_(sources.size()) {
  for (Index i = 0; i < files(); ++i) {
    entries_[i].source = std::move(sources[i]);
    admit(i);
  }
}

formats::Source& Inputs::open(Entry& entry) const {
  if (!entry.source) entry.source = formats::open_source(entry.options, warn_);
  return *entry.source;
}

void Inputs::admit(Index index) {
  Entry& entry = entries_[index];
  const Description& own = entry.source->description();
  entry.name = own.name;
  entry.sweep_channel = own.sweep_channel;
  entry.likely_traces = own.likely_traces.value_or(0);
  if (own.correlated && correlated_file_.empty()) correlated_file_ = own.name;
  Description& all = description_;
  if (index > 0 && own.is_empty) return;
  if (index == 0 || all.is_empty) {
    lead_ = index;
    all = own;
    all.one_dimensional &= files() == 1;
    return;
  }
  check_agrees(own);
  if (!all.interval_us) all.interval_us = own.interval_us;
  if (!all.other_interval_us) all.other_interval_us = own.other_interval_us;
  if (all.sweep != own.sweep) all.sweep = {};
  all.correlated |= own.correlated;
  all.is_pipe |= own.is_pipe;
  all.float64 |= own.float64;
  all.one_length &= own.one_length && own.samples == all.samples;
  add(all.traces, own.traces);
  add(all.likely_traces, own.likely_traces);
}

void Inputs::check_agrees(const Description& own) const {
  const Description& all = description_;
  const auto refuse = [&](const std::string& own_value, const std::string& usual_value,
                          const char* other_cure = "") {
    fail(ErrorCode::bad_data,
         "the inputs disagree: {} has {}, but {} has {}; run them as separate jobs{}", own.name,
         own_value, all.name, usual_value, other_cure);
  };
  if (own.format != all.format) refuse("the type " + own.format, all.format);
  if (own.samples != all.samples && !own.is_continuous) {
    refuse(fmt::format("{} samples in its first trace", own.samples), std::to_string(all.samples));
  }
  if (own.interval_us && all.interval_us &&
      !formats::is_same_interval(*own.interval_us, *all.interval_us)) {
    refuse(fmt::format("a sample interval of {:g} us", *own.interval_us),
           fmt::format("{:g} us", *all.interval_us), ", or pass `interval` if a header is wrong");
  }
  if (own.trace_layout != all.trace_layout) refuse(own.trace_layout, all.trace_layout);
}

void Inputs::reach_next(Index first) {
  Entry& entry = entries_[reached_];
  Source& source = open(entry);
  if (uneven_files_ && !uneven_files_->contains(reached_)) source.assume_even();
  entry.first = first;
  ++reached_;
}

const Inputs::Entry& Inputs::entry_of(Index position) const {
  const auto reached = std::span(entries_).first(reached_);
  return *std::prev(std::ranges::upper_bound(reached, position, {}, &Entry::first));
}

TraceRun Inputs::find(Index first, Index most) {
  if (reached_ == 0) reach_next(0);
  for (;;) {
    const Entry& entry = entry_of(first);
    TraceRun run = entry.source->find(first - entry.first, most);
    run.first += entry.first;
    if (run.traces > 0) return run;
    if (&entry == &entries_[lead_]) trailer_ = entry.source->trailer();
    if (reached_ == files() && &entry == &entries_.back()) return run;
    reach_next(run.first);
  }
}

void Inputs::list(Index first, std::span<formats::TraceInfo> infos) const {
  const Entry& entry = entry_of(first);
  entry.source->list(first - entry.first, infos);
}

void Inputs::read(const TraceRun& run, const formats::TraceRows& rows,
                  formats::ReadBuffer& buffer) const {
  const Entry& entry = entry_of(run.first);
  TraceRun own = run;
  own.first -= entry.first;
  entry.source->read(own, rows, buffer);
}

void Inputs::release(Index end) {
  for (; released_ + 1 < reached_ && entries_[released_ + 1].first <= end; ++released_) {
    entries_[released_].source.reset();
  }
  if (reached_ > 0) entries_[released_].source->release(end - entries_[released_].first);
}

std::string Inputs::label(Index position) const {
  const Entry& entry = entry_of(position);
  return std::to_string(position - entry.first + 1) + (files() > 1 ? " of " + entry.name : "");
}

std::string Inputs::trace_name(Index position) const {
  const Entry& entry = entry_of(position);
  return fmt::format("trace {} of {}", position - entry.first + 1, entry.name);
}

std::set<Index> Inputs::find_uneven_files(detail::IndexRange positions,
                                          const std::function<void()>& on_header) {
  std::set<Index> uneven;
  for (Index i = 0, first = 0; i < files(); first += entries_[i++].likely_traces) {
    Entry& entry = entries_[i];
    const Index begin = std::max<Index>(positions.begin - first, 0);
    const Index end = std::min(positions.end - first, entry.likely_traces);
    if (begin >= end) continue;
    if (!open(entry).seems_even({begin, end}, on_header)) uneven.insert(i);
    if (i >= kMostHeld) entry.source.reset();
  }
  return uneven;
}

}  // namespace lagwise::survey
