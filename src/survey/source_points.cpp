#include "survey/source_points.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include "core/fail.hpp"
#include "survey/origin.hpp"
#include "survey/shot_scanner.hpp"

namespace lagwise::survey {
namespace {

using formats::Station;

// Vibrators move up within a point by tens of metres. Farther apart, one number is stale or is
// used on two lines.
constexpr double kLongestMoveUp = 200;

const Station& source_of(const Shot& shot) { return shot.lead.info.source; }

auto number_of(const Station& source) {
  return std::tuple(source.line, source.point, source.index);
}

bool is_same_point(const Station& one, const Station& other) {
  const double distance = std::hypot(one.x - other.x, one.y - other.y);
  if (!one.has_number() || !other.has_number()) {
    return distance == 0 && (one.has_coordinates() || one.has_number() == other.has_number());
  }
  return number_of(one) == number_of(other) &&
         (distance < kLongestMoveUp || !one.has_coordinates() || !other.has_coordinates());
}

std::string describe(const Station& source) {
  std::string text = source.line != 0 ? fmt::format("line {:.10g}, ", source.line) : "";
  if (source.has_number()) text += fmt::format("point {:.10g}", source.point);
  if (source.index > 1) text += fmt::format(", index {}", source.index);
  if (source.has_coordinates()) {
    text += fmt::format("{}({:.10g}, {:.10g})", text.empty() ? "" : " ", source.x, source.y);
  }
  return text.empty() ? "no stated point" : text;
}

Coordinates place_of(const std::shared_ptr<Shot>& shot) {
  return {source_of(*shot).x, source_of(*shot).y};
}

// Coordinates of 0 are blank, unless the other points lead up to the origin and something vouches
// for it: the offsets, or a run of as many records as every other point has.
bool is_at_origin(const Shots& shots, const std::vector<Shots>& points) {
  constexpr double kLongestStep = 10'000;
  std::vector<Coordinates> others;
  for (const Shots& other : points) {
    if (&other != &shots) others.push_back(place_of(other[0]));
  }
  if (!lead_up_to_origin(others, kLongestStep)) return false;

  bool has_offsets = true;
  Index traces = 0;
  for (const std::shared_ptr<Shot>& shot : shots) {
    const formats::TraceInfo& lead = shot->lead.info;
    const double distance = std::hypot(lead.receiver.x, lead.receiver.y);
    const bool tells = lead.offset != 0 && distance > 0;
    if (tells && std::abs(std::abs(lead.offset) - distance) > 1) return false;
    has_offsets &= tells;
    traces += shot->traces;
  }
  const auto is_as_large = [&](const Shots& other) { return other.size() == shots.size(); };
  return has_offsets || (shots.size() > 1 && std::ranges::all_of(points, is_as_large) &&
                         shots.back()->end() - shots.front()->first == traces);
}

// A blank or stale source point would put a record in a stack of its own, or in the wrong one.
void doubt_strays(const std::vector<Shots>& points) {
  const auto is_numbered = [](const Shots& shots) { return source_of(*shots[0]).has_number(); };
  const bool has_numbers = std::ranges::any_of(points, is_numbered);
  std::map<Coordinates, const Shot*> still_points;  // those with no move-up
  for (const Shots& shots : points) {
    if (source_of(*shots[0]).has_coordinates() &&
        std::ranges::count(shots, place_of(shots[0]), place_of) == std::ssize(shots)) {
      still_points.emplace(place_of(shots[0]), shots[0].get());
    }
  }
  for (const Shots& shots : points) {
    const Station& first = source_of(*shots[0]);
    const bool is_blank =
        !has_source_point(*shots[0]) && (has_numbers || !is_at_origin(shots, points));
    for (const std::shared_ptr<Shot>& shot : shots) {
      if (!is_blank && !(has_numbers && shots.size() == 1 && !is_numbered(shots))) break;
      doubt(*shot,
            fmt::format("{} has no source point: its headers give {}; number it, or stack by "
                        "count with `stack N`",
                        shot->name,
                        first.has_coordinates() ? "no number, and no other record is at its place"
                                                : "neither a number nor coordinates"));
    }
    std::set<Coordinates> places;
    for (const std::shared_ptr<Shot>& shot : shots) {
      if (source_of(*shot).has_coordinates()) places.insert(place_of(shot));
    }
    for (const std::shared_ptr<Shot>& shot : shots) {
      const auto other = still_points.find(place_of(shot));
      if (places.size() != 2 || other == still_points.end()) continue;
      doubt(*shot,
            fmt::format("{} is at {}, but that is the place of {}, at {}; correct its source "
                        "point, or leave it out with `omit-records`",
                        shot->name, describe(source_of(*shot)), other->second->name,
                        describe(source_of(*other->second))));
    }
  }
}

// Without numbers, a vibrator that moves up or a position that wanders splits a point.
void check_places_are_points(const std::vector<Shots>& points) {
  if (points.size() < 2 || std::ranges::any_of(points, [](const Shots& shots) {
        return source_of(*shots[0]).has_number() || !has_source_point(*shots[0]);
      })) {
    return;
  }
  // Fleets take turns, so a point's neighbour is the nearest of the last few.
  constexpr std::size_t kMostFleets = 16;
  std::vector<std::pair<double, std::size_t>> steps;  // how far, and from which point
  for (std::size_t i = 1; i < points.size(); ++i) {
    auto& nearest = steps.emplace_back(std::numeric_limits<double>::infinity(), 0);
    for (std::size_t k = i - std::min(i, kMostFleets); k < i; ++k) {
      const Coordinates from = place_of(points[k][0]), to = place_of(points[i][0]);
      nearest = std::min(nearest, {std::hypot(to.first - from.first, to.second - from.second), k});
    }
  }
  auto sorted = steps;
  std::ranges::sort(sorted);
  const bool all_alone = std::ranges::all_of(points, [](auto& shots) { return shots.size() == 1; });
  for (std::size_t i = 1; i < points.size(); ++i) {
    const auto [step, k] = steps[i - 1];
    const bool is_split = 4 * step < sorted[sorted.size() / 2].first &&
                          std::min(points[k].size(), points[i].size()) == 1;
    if (step >= kLongestMoveUp || !(all_alone || is_split)) continue;
    const Shot &one = *points[k][0], &other = *points[i][0];
    fail(ErrorCode::bad_data,
         "{} is at {} and {} at {}, which could be one source point or two; number the points, or "
         "stack by count with `stack N` and `mix-points`",
         one.name, describe(source_of(one)), other.name, describe(source_of(other)));
  }
}

}  // namespace

bool has_source_point(const Shot& shot) {
  return source_of(shot).has_number() || source_of(shot).has_coordinates();
}

bool is_same_point(const Shot& one, const Shot& other) {
  return is_same_point(source_of(one), source_of(other));
}

void check_at_point(const Shot::Trace& trace, const Shot& shot, const Inputs& inputs) {
  const Station &own = trace.info.source, &lead = source_of(shot);
  const bool is_comparable =
      (own.has_number() && lead.has_number()) || (own.has_coordinates() && lead.has_coordinates());
  if (!is_comparable || is_same_point(own, lead)) return;
  fail(ErrorCode::bad_data,
       "{} is at {}, but its {} is at {}; correct the stale source point, or give each record its "
       "own number",
       shot.name, describe(lead), inputs.trace_name(trace.run.first), describe(own));
}

void check_one_point(const Shots& shots) {
  const Shot& first = *shots.front();
  for (const std::shared_ptr<Shot>& shot : shots) {
    if (is_same_point(first, *shot)) continue;
    const bool shares_number =
        source_of(first).has_number() && number_of(source_of(first)) == number_of(source_of(*shot));
    fail(ErrorCode::bad_data,
         "the source point changes inside a stack: {} is at {}, but {} is at {}. {}, or pass "
         "`mix-points` to sum them all the same",
         first.name, describe(source_of(first)), shot->name, describe(source_of(*shot)),
         shares_number ? "Run each line on its own with `records`"
                       : "A record may be lost or repeated, or fleets may take turns: pass `stack "
                         "source` to stack each point's own records");
  }
}

std::vector<Shots> sort_by_point(const Shots& shots) {
  std::map<decltype(number_of({})), std::size_t> by_number;
  std::map<Coordinates, std::size_t> by_place;
  std::vector<Shots> points;
  for (const std::shared_ptr<Shot>& shot : shots) {
    const Station& source = source_of(*shot);
    const Coordinates place = place_of(shot);
    std::size_t point = points.size();
    // A record whose number is blank goes with those at its place, whichever comes first.
    const bool is_placed = source.has_coordinates() || !source.has_number();
    const auto near = is_placed ? by_place.find(place) : by_place.end();
    if (near != by_place.end() &&
        (!source.has_number() || std::ranges::none_of(points[near->second], [](const auto& other) {
          return source_of(*other).has_number();
        }))) {
      point = near->second;
    }
    if (source.has_number()) point = by_number.emplace(number_of(source), point).first->second;
    if (is_placed) by_place.emplace(place, point);
    if (point == points.size()) points.emplace_back();
    points[point].push_back(shot);
  }
  check_places_are_points(points);
  doubt_strays(points);
  return points;
}

}  // namespace lagwise::survey
