#include "seismic/findings.hpp"

#include <fmt/core.h>

namespace lagwise::seismic {
namespace {

constexpr Index kMostNamed = 20;

}  // namespace

void TraceTally::add(Index number) {
  if (++count_ <= kMostNamed) first_numbers_.push_back(number);
}

void TraceTally::merge(const TraceTally& later) {
  for (const Index number : later.first_numbers_) add(number);
  count_ += later.count_ - std::ssize(later.first_numbers_);
}

std::string TraceTally::describe() const {
  std::string numbers;
  for (const Index number : first_numbers_) {
    numbers += fmt::format("{}{}", numbers.empty() ? "" : ", ", number);
  }
  if (count_ > kMostNamed) numbers += fmt::format(" and {} more", count_ - kMostNamed);
  return fmt::format("{0} trace{1} (trace{1} {2})", count_, count_ == 1 ? "" : "s", numbers);
}

void Findings::merge(const Findings& later) {
  dead.merge(later.dead);
  not_finite.merge(later.not_finite);
  overflowed.merge(later.overflowed);
  undeconvolved.dead.merge(later.undeconvolved.dead);
  undeconvolved.singular.merge(later.undeconvolved.singular);
  undeconvolved.not_finite.merge(later.undeconvolved.not_finite);
  dropped += later.dropped;
}

}  // namespace lagwise::seismic
