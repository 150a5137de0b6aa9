#include "survey/continuous/timeline.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "formats/text/clock.hpp"

namespace lagwise::survey {
namespace {

using formats::Time;

// In samples. A time this near to a sample is that sample's.
constexpr double kExact = 1e-4;
// Within this, each sample of a record is still the nearest to its instant.
constexpr double kMostDrift = 0.5;

}  // namespace

Time Timeline::time_after(Time start, double samples) const {
  return start + std::chrono::nanoseconds(std::llround(samples * interval_ns_));
}

// miniSEED rounds its stamps to 100 us.
double Timeline::tolerance() const { return std::clamp(101e3 / interval_ns_, 0.1, 0.5); }

void Timeline::add(const Pieces& piece, const IsNeeded& is_needed) {
  if (!pieces_.empty()) {
    Pieces& last = pieces_.back();
    const double distance = samples_between(last.start, piece.start);
    const bool is_second = last.count == 1;
    const Index sample_step = is_second ? std::llround(distance) : last.sample_step;
    const Index trace_step = is_second ? piece.first_trace - last.first_trace : last.trace_step;
    if (piece.input == last.input && piece.samples == last.samples &&
        2 * sample_step > last.samples && sample_step <= last.samples &&
        piece.first_trace == last.first_trace + last.count * trace_step &&
        std::abs(distance - last.count * sample_step) < kExact) {
      last.sample_step = sample_step;
      last.trace_step = trace_step;
      ++last.count;
      return;
    }
    if (!is_needed(last)) pieces_.pop_back();
  }
  pieces_.push_back({piece});
  pieces_.back().sample_step = piece.samples;
}

void Timeline::join(const IsNeeded& is_needed) {
  if (!pieces_.empty() && !is_needed(pieces_.back())) pieces_.pop_back();
  std::ranges::stable_sort(pieces_, {}, &Pieces::start);
  std::vector<Placed> joined;
  Placed furthest;
  for (Placed piece : pieces_) {
    const Index end = furthest.reach;
    const double place =
        joined.empty() ? 1 : furthest.first + samples_between(furthest.start, piece.start);
    piece.first = std::llround(place);
    piece.unbroken = furthest.unbroken;
    if (piece.first > end || std::abs(place - piece.first) > tolerance()) {
      if (place < end - 1) clashes_.push_back({furthest, piece});
      if (place + piece.length() < end) continue;
      piece.unbroken.begin = piece.first = end + 1;
    }
    piece.reach = std::max(end, piece.first + piece.length());
    if (piece.reach > end) furthest = piece;
    joined.push_back(piece);
  }
  for (Index i = std::ssize(joined) - 1; i >= 0; --i) {
    const bool goes_on =
        i + 1 < std::ssize(joined) && joined[i + 1].unbroken.begin == joined[i].unbroken.begin;
    joined[i].unbroken.end = goes_on ? joined[i + 1].unbroken.end : joined[i].reach;
  }
  joined.shrink_to_fit();
  pieces_ = std::move(joined);
}

const Timeline::Placed* Timeline::last_starting_by(Time time) const {
  const auto after =
      std::ranges::upper_bound(pieces_, time_after(time, kExact), {}, &Pieces::start);
  return after == pieces_.begin() ? nullptr : &*std::prev(after);
}

const Timeline::Clash* Timeline::clash_within(Time start, Index samples) const {
  for (const Clash& clash : clashes_) {
    const auto& [earlier, later] = clash;
    if (time_after(start, samples - 1) >= later.start &&
        start < time_after(earlier.start, earlier.length()) &&
        start < time_after(later.start, later.length())) {
      return &clash;
    }
  }
  return nullptr;
}

std::optional<Cut> Timeline::place(Time start, Index samples) const {
  // Each record is timed by the piece in which it starts, so that a clock's drift does not add up.
  const Placed* first = last_starting_by(start);
  if (first == nullptr) return std::nullopt;
  const double after = samples_between(first->start, start);
  const double whole = std::floor(after + kExact);
  const Cut cut{first->unbroken, first->first + static_cast<Index>(whole),
                after - whole < kExact ? 0 : after - whole};
  if (cut.first + samples + (cut.fraction > 0 ? 1 : 0) > cut.unbroken.end) return std::nullopt;
  const Placed& last = *last_starting_by(time_after(start, samples - 1));
  if (last.unbroken.begin != cut.unbroken.begin) return std::nullopt;
  return cut;
}

bool Timeline::holds(Time start, Index samples) const {
  return clash_within(start, samples) != nullptr ? !salvages_ : place(start, samples).has_value();
}

std::optional<Cut> Timeline::locate(Time start, Index samples) const {
  if (const Clash* clash = clash_within(start, samples)) {
    if (salvages_) return std::nullopt;
    refuse_overlap(clash->earlier, clash->later, clash->later.start,
                   "their samples are at different instants (`salvage` takes that as a gap)");
  }
  const std::optional<Cut> cut = place(start, samples);
  if (!cut) return std::nullopt;
  const Placed& first = *last_starting_by(start);
  const Placed& last = *last_starting_by(time_after(start, samples - 1));
  const double drift = samples_between(first.start, last.start) - (last.first - first.first);
  if (std::abs(drift) > kMostDrift) {
    fail(ErrorCode::bad_data,
         "the clock of the receiver {} in {} drifts by {:.2f} samples within the record from {}, "
         "and the limit is {}; resample it to its clock, or leave it out",
         name_, last.input->description().name, drift, formats::iso_time(start), kMostDrift);
  }
  return cut;
}

template <class T>
void Timeline::read_recorded(Index first, std::span<T> samples, formats::ReadBuffer& buffer) const {
  const Index end = first + std::ssize(samples);
  Index filled = first;
  const Placed* filler = nullptr;
  std::vector<T> held;
  for (auto pieces = std::ranges::upper_bound(pieces_, first, {}, &Placed::reach);
       pieces != pieces_.end() && pieces->first < end; ++pieces) {
    const Index step = pieces->sample_step;
    Index piece = std::max<Index>(0, (first - pieces->first - pieces->samples + step) / step);
    for (; piece < pieces->count && pieces->first + piece * step < end; ++piece) {
      const Index piece_first = pieces->first + piece * step;
      const Index from = std::max(first, piece_first);
      const Index to = std::min(end, piece_first + pieces->samples);
      if (from >= to) continue;
      const std::span<T> own = samples.subspan(from - first, to - from);
      held.assign(own.begin(), own.begin() + (std::clamp(filled, from, to) - from));
      pieces->input->read_stretch(
          {pieces->first_trace + piece * pieces->trace_step, 1, pieces->samples},
          from - piece_first, own, buffer);
      for (Index i = 0; i < std::ssize(held); ++i) {
        if (held[i] == own[i] || (std::isnan(held[i]) && std::isnan(own[i]))) continue;
        refuse_overlap(*filler, *pieces, time_after(pieces->start, from + i - pieces->first),
                       fmt::format("one has {} and the other {}", held[i], own[i]));
      }
      if (to > filled) filler = &*pieces;
      filled = std::max(filled, to);
    }
  }
}

template <class T>
void Timeline::read(detail::IndexRange unbroken, Index first, std::span<T> samples,
                    formats::ReadBuffer& buffer) const {
  const Index begin = std::max(first, unbroken.begin) - first;
  const Index last = std::min(first + std::ssize(samples), unbroken.end) - first - 1;
  read_recorded(first + begin, samples.subspan(begin, last + 1 - begin), buffer);
  // Turning the signal about its end keeps its value and its slope.
  for (Index i = 0; i < begin; ++i) {
    samples[i] = 2 * samples[begin] - samples[std::min(2 * begin - i, last)];
  }
  for (Index i = last + 1; i < std::ssize(samples); ++i) {
    samples[i] = 2 * samples[last] - samples[std::max(2 * last - i, begin)];
  }
}

void Timeline::refuse_overlap(const Pieces& one, const Pieces& other, Time time,
                              std::string_view how) const {
  if (one.input == other.input) {
    fail(ErrorCode::bad_data,
         "two pieces of the receiver {} in {} overlap at {}, but disagree: {}; its clock stepped "
         "back, or two receivers have one number; correct the file, or leave it out",
         name_, one.input->description().name, formats::iso_time(time), how);
  }
  fail(
      ErrorCode::bad_data,
      "pieces of the receiver {} in {} and {} overlap at {}, but disagree: {}; leave out the wrong "
      "file, or if they are two receivers, give them different numbers",
      name_, one.input->description().name, other.input->description().name,
      formats::iso_time(time), how);
}

template void Timeline::read(detail::IndexRange, Index, std::span<float>,
                             formats::ReadBuffer&) const;
template void Timeline::read(detail::IndexRange, Index, std::span<double>,
                             formats::ReadBuffer&) const;

}  // namespace lagwise::survey
