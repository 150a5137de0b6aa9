#include "survey/matching.hpp"

#include <algorithm>
#include <cmath>
#include <compare>
#include <list>
#include <map>
#include <set>

#include "core/fail.hpp"
#include "survey/origin.hpp"
#include "survey/shot_scanner.hpp"

namespace lagwise::survey {
namespace {

/// What a trace's header says of its sensor.
struct Sensor {
  /// The code of an auxiliary trace or of a component, or else 1.
  int kind = 0;
  /// The receiver's line and point, or else its coordinates.
  double first = 0;
  double second = 0;

  bool is_located() const { return first != 0 || second != 0; }
  bool is_at(const Sensor& other) const { return first == other.first && second == other.second; }
  auto operator<=>(const Sensor&) const = default;
};

struct Member {
  Index record = 0;
  formats::TraceRun run;
  Sensor sensor;
  std::int32_t channel = 0;
  double delay_ms = 0;
  double offset = 0;
  bool is_auxiliary = false;
  bool is_dead = false;
  /// Traces with the same one are summed.
  Index row = -1;

  bool is_data() const { return !is_auxiliary && !is_dead; }
};

using Members = std::vector<Member*>;

class Matcher {
 public:
  Matcher(const Shots& shots, Inputs& inputs, bool allows_mixed_points)
      : shots_(shots), inputs_(inputs) {
    for (Index record = 0; record < records(); ++record) {
      const Shot& shot = *shots[record];
      for_each_trace(inputs, {shot.first, shot.end()}, [&](const Shot::Trace& trace) {
        add(record, trace);
        if (members_.back().is_data() && !allows_mixed_points) check_at_point(trace, shot, inputs);
      });
    }
  }

  Matching match(bool drops_auxiliary) {
    if (match_if_laid_out_alike()) return arrange(drops_auxiliary);
    match_live(drops_auxiliary);
    check_rows_differ(drops_auxiliary);
    check_records_meet();
    place_dead();
    return arrange(drops_auxiliary);
  }

 private:
  Index records() const { return std::ssize(shots_); }

  void add(Index record, const Shot::Trace& trace) {
    const formats::TraceInfo& info = trace.info;
    const formats::Station& at = info.receiver;
    Member member{record,       trace.run,     {std::max(info.plain_code(), 1)},
                  info.channel, info.delay_ms, info.offset};
    member.is_auxiliary = info.is_auxiliary() || trace.run.first == shots_[record]->own_pilot;
    member.is_dead = info.is_dead();
    if (!member.is_auxiliary) {
      member.sensor.first = at.has_number() ? at.line : at.x;
      member.sensor.second = at.has_number() ? at.point : at.y;
    } else if (!info.is_auxiliary()) {
      member.sensor.kind = static_cast<int>(formats::Role::sweep);
    }
    if (member.is_data() && !member.sensor.is_located() && member.offset != 0)
      offsets_.emplace(std::pair(record, member.offset), std::ssize(members_));
    members_.push_back(member);
    if (trace.run.first - 2 == shots_[record]->own_pilot) check_after_pilot();
  }

  // A trace with the stale header of an unmarked pilot would get a row of its own.
  void check_after_pilot() const {
    const Member &pilot = members_.end()[-3], &next = members_.end()[-2];
    if (next.is_data() && next.sensor == Sensor{1} && next.channel == pilot.channel &&
        members_.back().channel == Index{next.channel} + 2) {
      refuse(pilot, next, "it has the channel of the pilot before it", "correct its header");
    }
  }

  [[noreturn]] void refuse(const Member& one, const Member& other, const std::string& difference,
                           const char* cure) const {
    const auto name = [&](const Member& member) {
      return fmt::format("trace {} (shot {})", inputs_.label(member.run.first),
                         shots_[member.record]->number);
    };
    fail(ErrorCode::bad_data, "cannot stack {} with {}: {}; {}", name(one), name(other), difference,
         cure);
  }

  // The usual case needs no search. All threads wait for this one.
  bool match_if_laid_out_alike() {
    const Index traces = shots_[0]->traces;
    for (Index i = 0; i < std::ssize(members_); ++i) {
      const Member &member = members_[i], &model = members_[i % traces];
      if (shots_[member.record]->traces != traces || member.is_dead ||
          member.channel != model.channel || member.sensor != model.sensor ||
          member.is_auxiliary != model.is_auxiliary) {
        return false;
      }
    }
    for (Index i = 0; i < std::ssize(members_); ++i) members_[i].row = i % traces;
    rows_ = traces;
    return true;
  }

  // Channels serve as well, and spare a trace whose receiver is blank, unless the spread has rolled
  // or its lines are numbered on their own.
  bool needs_receivers() const {
    std::map<std::int32_t, Sensor> on_channel;
    const Member* unlocated = nullptr;
    bool moves = false;
    for (const Member& member : members_) {
      if (!member.is_data()) continue;
      if (member.sensor.is_located()) {
        const Sensor& first = on_channel.emplace(member.channel, member.sensor).first->second;
        moves |= !first.is_at(member.sensor);
      } else {
        unlocated = &member;
      }
    }
    if (unlocated == nullptr || !moves) return unlocated == nullptr;
    // What has no receiver is then an unmarked auxiliary trace, or lies at the origin.
    const bool reaches_origin = spread_reaches_origin();
    for (const Member& member : members_) {
      if (!member.is_data() || member.sensor.is_located() || reaches_origin) continue;
      if (on_channel.contains(member.channel)) return false;
    }
    return true;
  }

  bool spread_reaches_origin() const {
    std::vector<Coordinates> places;
    for (const Member& member : members_) {
      if (member.sensor.is_located())
        places.emplace_back(member.sensor.first, member.sensor.second);
    }
    return lead_up_to_origin(places);
  }

  void match_live(bool drops_auxiliary) {
    const bool by_receiver = needs_receivers();
    std::map<Sensor, Members> sensors;
    for (Member& member : members_) {
      if (member.is_dead) continue;
      sensors[by_receiver ? member.sensor : Sensor{member.sensor.kind}].push_back(&member);
    }
    for (auto& [sensor, members] : sensors) {
      const bool is_auxiliary = members[0]->is_auxiliary;
      if (is_auxiliary && drops_auxiliary) {
        for (Member* member : members) member->row = rows_++;  // what is dropped need not match
      } else if (!(is_auxiliary || by_receiver) || !match_in_order(members)) {
        match_by_channel(members);
      }
    }
  }

  // A receiver has one trace in each record, or the same number of unmarked components.
  bool match_in_order(Members members) {
    const auto place = [](const Member* member) {
      return std::pair(member->record, member->channel);
    };
    std::ranges::sort(members, {}, place);
    std::map<Index, Index> counts;
    for (const Member* member : members) ++counts[member->record];
    const Index each = counts.begin()->second;
    const bool has_no_place = each > 1 && !members[0]->sensor.is_located();
    if (has_no_place || std::ranges::adjacent_find(members, {}, place) != members.end() ||
        std::ranges::any_of(counts, [&](const auto& count) { return count.second != each; })) {
      return false;
    }
    for (Index i = 0; i < std::ssize(members); ++i) members[i]->row = rows_ + i % each;
    rows_ += each;
    return true;
  }

  void match_by_channel(const Members& members) {
    std::set<std::pair<Index, std::int32_t>> seen;
    std::map<std::int32_t, Index> rows;
    bool repeats = false;
    bool is_shared = false;
    for (const Member* member : members) {
      repeats |= member->channel == 0 || !seen.emplace(member->record, member->channel).second;
      is_shared |= !rows.emplace(member->channel, rows_ + std::ssize(rows)).second;
    }
    if (repeats || (!is_shared && members.front()->record != members.back()->record)) {
      return match_by_place(members);
    }
    for (Member* member : members) member->row = rows[member->channel];
    rows_ += std::ssize(rows);
  }

  // Channels that are blank, numbered anew in each line or numbered straight through the file say
  // nothing, so the records must then be alike in every place.
  void match_by_place(const Members& members) {
    const Index traces = shots_[0]->traces;
    for (const std::shared_ptr<Shot>& shot : shots_) {
      if (shot->traces == traces) continue;
      fail(ErrorCode::bad_data,
           "cannot stack {}, which has {} traces, with {}, which has {}: neither receivers nor "
           "channel numbers tell which go together; remove repeated traces, and fill gaps with "
           "dead ones",
           shot->name, shot->traces, shots_[0]->name, traces);
    }
    for (const Member* model : members) {
      if (model->row >= 0) continue;
      for (Index at = model->run.first - shots_[model->record]->first; at < std::ssize(members_);
           at += traces) {
        Member& member = members_[at];
        if (member.is_dead) continue;
        const Index step = Index{member.channel} - model->channel;
        if (step != 0 && step != member.run.first - model->run.first) {
          refuse(*model, member,
                 fmt::format("they are channels {} and {}", model->channel, member.channel),
                 "sort the records alike");
        }
        if (member.sensor.kind != model->sensor.kind) refuse_kinds(*model, member);
        member.row = rows_;
      }
      ++rows_;
    }
  }

  [[noreturn]] void refuse_kinds(const Member& one, const Member& other) const {
    refuse(one, other,
           fmt::format("their trace identification codes are {} and {}", one.sensor.kind,
                       other.sensor.kind),
           "correct the wrong one");
  }

  // A channel whose code changes between records would give two traces, each of a lower fold.
  void check_rows_differ(bool drops_auxiliary) const {
    std::vector<std::vector<Index>> records_of(rows_);
    std::map<std::int32_t, std::map<Index, const Member*>> rows_on_channel;
    for (const Member& member : members_) {
      if (member.is_dead) continue;
      records_of[member.row].push_back(member.record);
    }
    for (const Member& member : members_) {
      if (member.is_dead || (member.is_auxiliary && drops_auxiliary) || member.channel == 0 ||
          std::ssize(records_of[member.row]) == records())
        continue;
      auto& rows = rows_on_channel[member.channel];
      if (!rows.emplace(member.row, &member).second) continue;
      for (const auto& [row, other] : rows) {
        const Sensor &one = member.sensor, &two = other->sensor;
        if (one.kind == two.kind || (member.is_auxiliary && other->is_auxiliary) ||
            (one.is_located() && two.is_located() && !one.is_at(two))) {
          continue;
        }
        const std::vector<Index>& own = records_of[member.row];
        if (std::ranges::find_first_of(own, records_of[row]) == own.end())
          refuse_kinds(*other, member);
      }
    }
  }

  // Records that share no receiver would give each trace a fold of 1, and look like a stack.
  void check_records_meet() const {
    std::vector<Index> folds(rows_);
    std::vector<const Member*> any(records());
    std::vector<bool> meets(records());
    for (const Member& member : members_) {
      if (member.is_dead || member.is_auxiliary) continue;
      ++folds[member.row];
      any[member.record] = &member;
    }
    for (const Member& member : members_) {
      if (!member.is_dead && !member.is_auxiliary && folds[member.row] > 1)
        meets[member.record] = true;
    }
    for (Index record = 0; record < records(); ++record) {
      if (any[record] == nullptr || meets[record]) continue;
      for (const Member* other : any) {
        if (other == nullptr || other == any[record]) continue;
        refuse(*other, *any[record], "their records have no live receiver in common",
               "check the receivers' coordinates and the traces' codes");
      }
    }
  }

  // A dead trace's header may be blank, so it takes whichever free row fits it best.
  void place_dead() {
    if (std::ranges::none_of(members_, &Member::is_dead)) return;
    using Clue = std::tuple<int, double, double>;
    const auto clues_of = [&](const Member& member) {
      std::vector<Clue> clues;
      const Sensor& sensor = member.sensor;
      if (sensor.is_located()) clues.emplace_back(0, sensor.first, sensor.second);
      if (member.channel != 0) clues.emplace_back(1, member.channel, 0);
      clues.emplace_back(2, member.run.first - shots_[member.record]->first, 0);
      return clues;
    };
    std::map<Clue, std::set<Index>> rows_of;
    std::set<std::pair<Index, Index>> filled;
    const auto note = [&](const Member& member) {
      filled.emplace(member.row, member.record);
      for (const Clue& clue : clues_of(member)) rows_of[clue].insert(member.row);
    };
    for (const Member& member : members_) {
      if (!member.is_dead) note(member);
    }
    for (Member& member : members_) {
      if (!member.is_dead) continue;
      for (const Clue& clue : clues_of(member)) {
        for (const Index row : rows_of[clue]) {
          if (member.row < 0 && !filled.contains({row, member.record})) member.row = row;
        }
      }
      if (member.row < 0) member.row = rows_++;
      note(member);
    }
  }

  // A source that moves up changes the offsets too, but not to those of a run of other channels.
  bool offset_shows_roll(const Member& model, const Member& member) const {
    if (!member.is_data() || member.offset == 0 || model.offset == 0 ||
        member.offset == model.offset) {
      return false;
    }
    const formats::Station& source = shots_[model.record]->lead.info.source;
    if (source.has_coordinates()) return source == shots_[member.record]->lead.info.source;
    const auto same = offsets_.find({model.record, member.offset});
    if (same == offsets_.end()) return false;
    constexpr Index kNeighbours = 4;
    const auto data_at = [&](Index at, Index record) {
      const bool is_inside = at >= 0 && at < std::ssize(members_) && members_[at].record == record;
      return is_inside && members_[at].is_data() ? &members_[at] : nullptr;
    };
    Index compared = 0;
    for (Index step = -kNeighbours; step <= kNeighbours; ++step) {
      const Member* own = data_at(&member - members_.data() + step, member.record);
      const Member* other = data_at(same->second + step, model.record);
      if (own == nullptr || other == nullptr) continue;
      if (own->offset != other->offset) return false;
      ++compared;
    }
    return compared >= std::min(shots_[model.record]->traces / 2, kNeighbours + 1);
  }

  void check_alike(const Member& model, const Member& member) const {
    if (member.run.samples != model.run.samples) {
      refuse(model, member,
             fmt::format("they have {} and {} samples", model.run.samples, member.run.samples),
             "stack only records of one length");
    }
    if (member.is_dead) return;
    if (std::abs(member.delay_ms - model.delay_ms) > 1e-7) {
      refuse(model, member,
             fmt::format("their delays are {:g} and {:g} ms", model.delay_ms, member.delay_ms),
             "stack only records that start at the same time");
    }
    const bool is_elsewhere = member.sensor.is_located() && model.sensor.is_located()
                                  ? member.sensor != model.sensor
                                  : offset_shows_roll(model, member);
    if (is_elsewhere) {
      refuse(model, member, "they are at different receivers",
             "give every live trace its receiver's coordinates");
    }
  }

  // A row that earlier records lack goes before the next row that they have.
  Matching arrange(bool drops_auxiliary) const {
    std::vector<const Member*> models(rows_);
    std::list<Index> order;
    std::vector<std::optional<std::list<Index>::iterator>> places(rows_);
    std::list<Index> fresh;
    for (auto member = members_.begin(); member != members_.end(); ++member) {
      const Member*& model = models[member->row];
      if (model == nullptr || (model->is_dead && !member->is_dead)) model = &*member;
      if (auto& place = places[member->row]) {
        order.splice(*place, fresh);
      } else {
        place = fresh.insert(fresh.end(), member->row);
      }
      if (member + 1 == members_.end() || member[1].record != member->record) {
        order.splice(order.end(), fresh);
      }
    }

    Matching matching{.records = records()};
    std::vector<Index> numbers(rows_, -1);
    for (const Index row : order) {
      if (drops_auxiliary && models[row]->is_auxiliary) continue;
      numbers[row] = std::ssize(matching.rows);
      matching.rows.push_back(models[row]->run);
    }
    matching.positions.assign(matching.rows.size() * records(), Matching::kMissing);
    for (const Member& member : members_) {
      if (numbers[member.row] < 0) {
        matching.dropped.push_back(member.run);
        continue;
      }
      check_alike(*models[member.row], member);
      matching.positions[numbers[member.row] * records() + member.record] = member.run.first;
    }
    return matching;
  }

  const Shots& shots_;
  Inputs& inputs_;
  std::vector<Member> members_;                        // in the order of the input
  std::map<std::pair<Index, double>, Index> offsets_;  // members without a receiver, by record
  Index rows_ = 0;
};

}  // namespace

Matching match_traces(const Shots& shots, Inputs& inputs, bool drops_auxiliary,
                      bool allows_mixed_points) {
  return Matcher(shots, inputs, allows_mixed_points).match(drops_auxiliary);
}

}  // namespace lagwise::survey
