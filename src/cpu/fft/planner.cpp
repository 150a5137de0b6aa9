#include "cpu/fft/planner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "core/integers.hpp"
#include "cpu/fft/kernels.hpp"

namespace lagwise::cpu::fft {
namespace {

// Cycles for each point, in the order of kUnrolledRadices.
constexpr double kPassCycles[] = {2.6, 2.7, 2.7, 3.2, 3.3, 3.9, 3.3, 4.1, 4.0, 4.1, 4.6};
static_assert(std::size(kPassCycles) == std::size(kUnrolledRadices));
constexpr double kProductCycles = 2.5;
constexpr double kMoveCycles = 3;
constexpr double kTransposeCycles = 6;
constexpr double kCallCycles = 60;

constexpr Index kFirstCacheBytes = Index{32} << 10;
// A lone row pays for all the lanes, which must stay a matter of microseconds.
constexpr Index kLongestRowInLanes = 500;

// It finds the passes from the last to the first. The last has no twiddles, so it gets the largest
// radix. Costs are whole hundredths of a cycle, so that rounding breaks no tie.
Factoriser make_factoriser() {
  std::vector<int> radices(std::rbegin(kUnrolledRadices), std::rend(kUnrolledRadices));
  for (int prime = 11; prime <= kLargestRadix; ++prime) {
    if (std::gcd(prime, 210) == 1 && prime != 11 * 11) radices.push_back(prime);
  }
  return {std::move(radices), [](Index length, int radix) {
            if (!is_unrolled(radix)) {
              return std::gcd(length, Index{210}) == 1 ? 400.0 + 55 * radix : kImpossible;
            }
            const auto place =
                std::ranges::find(kUnrolledRadices, radix) - std::begin(kUnrolledRadices);
            return std::round(100 * kPassCycles[place]);
          }};
}

/// Lengths without a prime factor over 7 at which a chirp takes `length` points to `bins` bins.
std::vector<Index> chirp_lengths(Index length, Index bins) {
  const Index least = length + bins - 1;
  std::vector<Index> found;
  for (Index sevens = 1; sevens <= 7; sevens *= 7) {
    for (Index fives = sevens; fives <= 125 * sevens; fives *= 5) {
      for (Index odd = fives; odd <= 27 * fives; odd *= 3) {
        const auto twos = std::bit_ceil(static_cast<std::uint64_t>(detail::divide_up(least, odd)));
        const Index padded = odd * static_cast<Index>(twos);
        if (padded <= least + least / 3) found.push_back(padded);
      }
    }
  }
  return found;
}

bool has_large_factor(Index length) {
  for (const int prime : {2, 3, 5, 7, 11, 13}) {
    while (length % prime == 0) length /= prime;
  }
  return length > 1;
}

}  // namespace

Planner::Planner(int lanes, Index point_bytes)
    : lanes_(lanes), point_bytes_(point_bytes), factoriser_(make_factoriser()) {}

double Planner::pass_cycles(Index length) { return factoriser_.factor(length) / 100; }

double Planner::cache_penalty(Index points) const {
  const double overflow = static_cast<double>(points * point_bytes_) / kFirstCacheBytes;
  return overflow <= 1 ? 1 : 1.3 + 0.1 * std::log2(overflow);
}

const LaneRecipe& Planner::in_lanes(Index length) {
  LaneRecipe& best = lane_recipes_[length];
  if (best.length != 0) return best;
  best = {length, length, {}, pass_cycles(length) * length * cache_penalty(length)};
  if (has_large_factor(length)) {
    for (const Index padded : chirp_lengths(length, length)) {
      const double cost =
          2 * padded * (pass_cycles(padded) + 1.25 * kProductCycles) * cache_penalty(2 * padded);
      if (cost < best.cost) best = {length, padded, {}, cost};
    }
  }
  if (best.cost != kImpossible) best.radices = factoriser_.radices_of(best.padded);
  std::ranges::reverse(best.radices);
  return best;
}

SplitRecipe Planner::exact_split(Index length) {
  const auto stage_cost = [&](Index points, Index transforms, double cycles) {
    return detail::divide_up(transforms, lanes_) *
           (in_lanes(points).cost + cycles * cache_penalty(points) + kCallCycles);
  };
  SplitRecipe best;
  for (Index small = 1; small * small <= length; ++small) {
    // Very uneven splits never win, and their long side would overflow a Slot.
    if (length % small != 0 || length / small > std::max<Index>(64 * small, 4096)) continue;
    for (const Index rows : {small, length / small}) {
      const Index columns = length / rows;
      const double turning = detail::round_up(rows, lanes_) * (kTransposeCycles + kProductCycles);
      const double cost = stage_cost(rows, columns, rows * kMoveCycles + turning) +
                          stage_cost(columns, rows, columns * kMoveCycles);
      if (cost < best.cost) best = {length, rows, columns, cost};
    }
  }
  return best;
}

SplitRecipe Planner::split(Index length, bool real_odd) {
  SplitRecipe best = exact_split(length);
  if (!has_large_factor(length) && best.cost != kImpossible) return best;
  if (real_odd) best.cost /= 2;  // half the matrix mirrors the rest
  const Index bins = real_odd ? length / 2 + 1 : length;
  for (const Index padded : chirp_lengths(length, bins)) {
    const SplitRecipe inner = exact_split(padded);
    const double cost = 2 * (inner.cost + 2 * kProductCycles * padded / lanes_);
    if (cost < best.cost) best = {length, inner.rows, inner.columns, cost, bins};
  }
  return best;
}

bool Planner::rows_suit_lanes(Index length) {
  if (length > kLongestRowInLanes) return false;
  const double moves = 2 * kTransposeCycles * length * cache_penalty(length);
  return (in_lanes(length).cost + moves + kCallCycles) / lanes_ <= split(length).cost;
}

}  // namespace lagwise::cpu::fft
