#include "core/unit_roots.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace lagwise::detail {
namespace {

// Whole quarter turns are taken out in integers, which keeps the angle, and its error, small.
Complex exact_root(Index k, Index n) {
  const Index quarters = (4 * k + n / 2) / n;
  const double angle = std::numbers::pi / 2 * static_cast<double>(4 * k - quarters * n) / n;
  const double cos = std::cos(angle);
  const double sin = std::sin(angle);
  const Complex turned[] = {{cos, sin}, {-sin, cos}, {-cos, -sin}, {sin, -cos}};
  return turned[quarters % 4];
}

}  // namespace

UnitRoots::UnitRoots(Index n)
    : n_(n), fine_bits_(std::max(0, static_cast<int>(std::bit_width(std::uint64_t(n))) / 2 - 2)) {
  for (Index k = 0; k < n; k += Index{1} << fine_bits_) coarse_.push_back(exact_root(k, n));
  for (Index k = 0; k < Index{1} << fine_bits_; ++k) {
    const double half = std::numbers::pi * static_cast<double>(k) / n;
    fine_minus_one_.emplace_back(-2 * std::sin(half) * std::sin(half), std::sin(2 * half));
  }
}

}  // namespace lagwise::detail
