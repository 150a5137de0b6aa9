#include "survey/group_finder.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "core/fail.hpp"
#include "survey/continuous/shot_cutter.hpp"
#include "survey/copies.hpp"
#include "survey/matching.hpp"

namespace lagwise::survey {
namespace {

constexpr CountKind kSkipped{"skipped_shots", "left out {0} that would have stopped the job", true,
                             "shot"};
constexpr CountKind kOmitted{"omitted_shots", "Records outside the chosen ranges: {1}", false,
                             "shot"};
// Finding the one bad record of a stack takes a try for each.
constexpr Index kMostTried = 64;

// Where numbers do not part records, one that lost its leading pilot takes the next one's, and so
// do all after it. Only the last, which has none, shows that.
void check_pilots_in_step(const Shot& shot, ShotQueue& later) {
  if (shot.is_omitted || !shot.own_pilot || *shot.own_pilot <= shot.lead.run.first) return;
  const std::shared_ptr<Shot> next = later.peek(0);
  if (!next || !next->pilot_fault || next->number != shot.number) return;
  fail(ErrorCode::bad_data,
       "{} has no pilot, so the records before it with its number may each have taken the next "
       "one's; give each record its own number, or the pilots with `sweep FILE`",
       next->name);
}

}  // namespace

bool GroupFinder::is_own(Index traces_before) const {
  return traces_before >= rules_.own.begin && traces_before < rules_.own.end;
}

std::shared_ptr<Shot> GroupFinder::take_wanted() {
  for (;;) {
    std::shared_ptr<Shot> shot = shots_.take();
    if (shot && rules_.skips_bad_shots) check_pilots_in_step(*shot, shots_);
    if (!shot || !shot->is_omitted) return shot;
    if (shot->start || !is_own(shot->first)) continue;
    findings_.add(kOmitted, std::to_string(shot->number));
    log(*shot, "outside the chosen ranges");
  }
}

Shots GroupFinder::gather() {
  Shots shots;
  const Index records = rules_.grouping.records;
  while (!points_ && (records == 0 || std::ssize(shots) < records)) {
    std::shared_ptr<Shot> shot = take_wanted();
    if (!shot) break;
    shots.push_back(std::move(shot));
  }
  if (records > 0) return shots;
  if (!points_) {
    std::vector<Shots> points = sort_by_point(shots);
    points_.emplace(std::move_iterator(points.begin()), std::move_iterator(points.end()));
  }
  if (points_->empty()) return {};
  shots = std::move(points_->front());
  points_->pop_front();
  return shots;
}

// Where no source points are stated, only the count and the numbers can show a lost record.
void GroupFinder::check_in_step(const Shots& shots) const {
  const Grouping& grouping = rules_.grouping;
  const Shot& first = *shots.front();
  if (shots.size() == 1 && first.first == 0 && first.number == 0 && !has_source_point(first)) {
    fail(ErrorCode::bad_data,
         "`{}` finds only one record, since the input has no field record numbers; pass "
         "`shot-traces N`",
         grouping.option);
  }
  if (grouping.allows_mixed_points || has_source_point(first)) return;
  const auto refuse = [](const std::string& evidence) {
    fail(ErrorCode::bad_data,
         "{}, and no header gives a source point; a lost or repeated record would put all later "
         "stacks out of step. Choose the records with `records` or `omit-records`, or pass "
         "`mix-points` if they are in step",
         evidence);
  };
  if (std::ssize(shots) < grouping.records) {
    refuse(fmt::format("the last stack has only {} of {} records, starting with {}", shots.size(),
                       grouping.records, first.name));
  }
  const bool restarts = last_numbers_ == std::pair(first.number, shots.back()->number);
  for (const std::shared_ptr<Shot>& shot : shots) {
    if (restarts || shot->number <= last_numbers_.first || shot->number >= last_numbers_.second)
      continue;
    refuse(fmt::format("the number of {} lies among those of the stack before it", shot->name));
  }
  for (std::size_t i = 1; i < shots.size(); ++i) {
    if (Index{shots[i]->number} - shots[i - 1]->number == number_step_) continue;
    refuse(fmt::format("the record numbers step unevenly inside a stack, from {} to {}",
                       shots[i - 1]->number, shots[i]->name));
  }
}

std::shared_ptr<Shot> GroupFinder::next_at_point(const Shot& last) {
  if (rules_.grouping.records < 2 || !has_source_point(last)) return nullptr;
  std::shared_ptr<Shot> next = shots_.peek(0);
  return next && !next->is_omitted && is_same_point(last, *next) ? next : nullptr;
}

// A copy or a fragment of a record takes a place in a stack, even if it is then left out.
void GroupFinder::check_none_pushed_out(const Shots& shots, const Shot& kept) {
  const std::shared_ptr<Shot> next = next_at_point(kept);
  if (!next) return;
  const Index most = std::max(std::ranges::max(shots, {}, &Shot::traces)->traces, next->traces);
  const bool numbers_rise =
      shots.front()->number > 0 && next->number > shots.back()->number &&
      std::ranges::adjacent_find(shots, std::greater_equal(), &Shot::number) == shots.end();
  const auto seems_partial = [&](const Shot& shot) {
    return !numbers_rise && is_fragment(shot, most);
  };
  const auto odd = std::ranges::find_if(shots, [&](const std::shared_ptr<Shot>& shot) {
    return shot->doubt || seems_partial(*shot);
  });
  if (odd == shots.end() && (!seems_partial(*next) || next->doubt)) return;
  fail(ErrorCode::bad_data,
       "{} may be no record of its own, and would then split the stack that starts with {}; pass "
       "`stack source`",
       (odd != shots.end() ? *odd : next)->name, shots.front()->name);
}

std::optional<std::string> GroupFinder::fault_of(const std::function<void()>& work) const {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    const bool is_of_data =
        error.code() == ErrorCode::bad_data || error.code() == ErrorCode::invalid_argument;
    if (!rules_.skips_bad_shots || !is_of_data) throw;
    return error.what();
  }
}

void GroupFinder::log(Shot& shot, const std::string& reason) {
  if (rules_.inspect) rules_.inspect(shot);
  if (!rules_.keeps_log || shot.start) return;
  const auto number = [](double value, bool is_known) {
    return is_known ? fmt::format("{:.10g}", value) : "";
  };
  const formats::Station& source = shot.lead.info.source;
  const auto* cutter = dynamic_cast<const ShotCutter*>(inputs_.only());
  const bool is_missed =
      reason.empty() && cutter != nullptr && !cutter->is_recorded(cutter->shot_of(shot.first));
  Facts& row = findings_.log[shot.first];
  row = {{"shot", std::to_string(shot.number)},
         {"status", reason.empty() && !is_missed ? "ok" : "skipped"},
         {"reason", is_missed ? "no receiver recorded it, so its traces are dead" : reason},
         {"first_trace", inputs_.label(shot.first)},
         {"traces", std::to_string(shot.traces)},
         {"point", number(source.point, source.has_number())},
         {"x", number(source.x, source.has_coordinates())},
         {"y", number(source.y, source.has_coordinates())}};
  row.insert(row.end(), shot.log.begin(), shot.log.end());
}

void GroupFinder::skip(Shot& shot, const std::string& reason) {
  findings_.add(kSkipped, std::to_string(shot.number));
  log(shot, reason);
}

std::shared_ptr<Group> GroupFinder::join(const Shots& shots) const {
  auto group = std::make_shared<Group>();
  group->shots = shots;
  if (!rules_.grouping.option.empty()) {
    group->matching =
        match_traces(shots, inputs_, rules_.drops_auxiliary, rules_.grouping.allows_mixed_points);
  }
  rules_.admit_group(*group);
  return group;
}

std::shared_ptr<Group> GroupFinder::admit(const Shots& shots) {
  Shots sound;
  for (const std::shared_ptr<Shot>& shot : shots) {
    const std::optional<std::string> fault = fault_of([&] {
      if (shot->doubt && rules_.minds_doubts) std::rethrow_exception(shot->doubt);
      rules_.admit_shot(*shot);
    });
    fault ? skip(*shot, *fault) : sound.push_back(shot);
  }
  if (sound.empty()) return nullptr;
  // In a stack by count, a skipped record of another point shows that the count is out of step.
  Shots placed = sound;
  std::ranges::copy_if(shots, std::back_inserter(placed), [&](const std::shared_ptr<Shot>& shot) {
    return rules_.grouping.records > 1 && has_source_point(*shot);
  });
  if (!rules_.grouping.allows_mixed_points) {
    check_one_point(placed);
    check_none_pushed_out(shots, *sound.back());
  }

  std::shared_ptr<Group> group;
  const std::optional<std::string> fault = fault_of([&] { group = join(sound); });
  // If the group is sound without just one of its records, that is the bad one.
  Index cures = 0;
  for (Index i = 0; fault && sound.size() > 1 && i < std::min(std::ssize(sound), kMostTried); ++i) {
    Shots others = sound;
    others.erase(others.begin() + i);
    if (!fault_of([&] { group = join(others); }) && ++cures > 1) break;
  }
  if (cures > 1) group.reset();
  for (const std::shared_ptr<Shot>& shot : sound) {
    const bool is_kept = !fault || (group && std::ranges::count(group->shots, shot) > 0);
    is_kept ? log(*shot, "") : skip(*shot, *fault);
  }
  return group;
}

std::shared_ptr<Group> GroupFinder::next() {
  for (Shots shots; !(shots = gather()).empty();) {
    const Index index = groups_++;
    // The groups of source points lie anywhere, so they are shared out by their sizes.
    const Index traces_before = points_ ? traces_ : shots.front()->first;
    for (const std::shared_ptr<Shot>& shot : shots) traces_ += shot->traces;
    if (traces_before >= rules_.own.end) break;
    if (shots.size() > 1 && !number_step_)
      number_step_ = Index{shots[1]->number} - shots[0]->number;
    if (is_own(traces_before) && rules_.grouping.records > 1) check_in_step(shots);
    last_numbers_ = std::minmax(shots.front()->number, shots.back()->number);
    // A copy may begin the next stack, which may be another share's.
    if (is_own(traces_before) || is_own(shots.back()->end())) {
      Shots compared = shots;
      if (const auto next = next_at_point(*shots.back())) compared.push_back(next);
      doubt_copies(compared, inputs_, number_step_.value_or(0) != 0);
    }
    if (!is_own(traces_before)) continue;

    const std::shared_ptr<Group> group = admit(shots);
    if (!group) continue;
    group->index = index;
    group->traces_before = traces_before;
    group->first = shots.front()->first;
    if (group->matching) {
      for (std::size_t i = 0; i < group->matching->dropped.size(); ++i) findings_.add(kDropped, "");
    }
    return group;
  }
  return nullptr;
}

}  // namespace lagwise::survey
