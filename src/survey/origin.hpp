// Coordinates of 0 are blank in most surveys, and a real place in some.
#pragma once

#include <cmath>
#include <iterator>
#include <map>
#include <span>
#include <utility>

namespace lagwise::survey {

using Coordinates = std::pair<double, double>;

/// Whether about one more step, like that between the two places nearest the origin, reaches it.
/// A lone place shows no step, and must lie within `lone_reach`.
inline bool lead_up_to_origin(std::span<const Coordinates> places, double lone_reach = 0) {
  std::map<double, Coordinates> by_distance;
  for (const auto& [x, y] : places) by_distance.emplace(std::hypot(x, y), Coordinates(x, y));
  if (by_distance.empty()) return false;
  const auto& [distance, nearest] = *by_distance.begin();
  if (by_distance.size() == 1) return distance < lone_reach;
  const Coordinates& next = std::next(by_distance.begin())->second;
  return distance < 1.5 * std::hypot(next.first - nearest.first, next.second - nearest.second);
}

}  // namespace lagwise::survey
