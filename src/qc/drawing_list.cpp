#include "qc/drawing_list.hpp"

#include "qc/measures.hpp"
#include "qc/sources.hpp"

namespace lagwise::qc {

std::uint64_t scrambled(std::uint64_t number) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  number *= kGoldenRatio;
  return (number ^ (number >> 32)) * kGoldenRatio;
}

DrawingList::DrawingList(Digest& whole, const survey::Group* group, bool is_input)
    : group_(group),
      is_input_(is_input),
      column_bar_(whole.columns.bar()),
      strip_bar_(whole.strips.bar()) {
  for (const Reason reason : kReasons) {
    Panel& place = places_.emplace_back(Panel{reason});
    for (const auto& [claim, shot] : whole.further[reason].entries()) {
      place.held = claim;
      place.bar = shot.columns.bar();
    }
    if (group == nullptr || reason >= Reason::chance) continue;
    for (const std::shared_ptr<survey::Shot>& shot : group->shots) {
      const std::optional<Digest::Claim> claim = claim_of(*shot, reason);
      if (!claim || (place.claim && *place.claim < *claim)) continue;
      place.claim = claim;
      place.shot = shot.get();
    }
  }
}

// Of a stack's records only one is drawn, beside all that the stack gave.
std::optional<Digest::Claim> DrawingList::claim_for(const Panel& place,
                                                    const TraceName& name) const {
  if (place.reason >= Reason::chance) {
    const std::int32_t shot = group_ != nullptr ? group_->shots[0]->number : name.shot;
    if (is_input_ && shot != name.shot) return std::nullopt;
    return Digest::Claim{scrambled(scrambled(shot) + static_cast<int>(place.reason)), shot};
  }
  const bool is_of_another = is_input_ && place.shot != nullptr &&
                             (name.number <= place.shot->first || name.number > place.shot->end());
  return is_of_another ? std::nullopt : place.claim;
}

template <class T>
void DrawingList::offer(const Column& head, const ShotRank& rank, std::span<const T> trace,
                        Digest& part) const {
  const TraceName& name = head.name;
  std::optional<Column> made;
  const auto column = [&]() -> const Column& {
    if (!made) made = column_of(head, trace);
    return *made;
  };
  const Index distance = std::abs(name.offset);
  if (const Digest::ColumnKey key{rank, distance, name.number};
      column_bar_.admits(key) && part.columns.bar().admits(key)) {
    part.columns.add(key, column());
    // Only a picture that may become an envelope needs it.
    if (column().step > (is_input_ ? 1 : 4))
      part.openings.add(key, column_of(head, trace.first(Column::kOpeningSamples)));
  }
  if (rank.auxiliary && strip_bar_.admits({rank, name.number})) {
    part.strips.add({rank, name.number}, strip_of(head, trace));
  }
  for (const Panel& place : places_) {
    const std::optional<Digest::Claim> claim = claim_for(place, name);
    if (!claim || (place.held && *place.held < *claim)) continue;
    FurtherShot shot{.traces = rank.auxiliary ? 0 : 1};
    if (rank.auxiliary) {
      shot.auxiliary.add(name.number, strip_of(head, trace));
    } else if (claim != place.held || place.bar.admits({distance, name.number})) {
      shot.columns.add({distance, name.number}, column());
    }
    part.further[place.reason].add(*claim, std::move(shot));
  }
}

template void DrawingList::offer(const Column&, const ShotRank&, std::span<const float>,
                                 Digest&) const;
template void DrawingList::offer(const Column&, const ShotRank&, std::span<const double>,
                                 Digest&) const;

}  // namespace lagwise::qc
