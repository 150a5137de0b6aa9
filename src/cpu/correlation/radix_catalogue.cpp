#include "cpu/correlation/radix_catalogue.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "cpu/correlation/vector_code.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

// Longer filters are partitioned, which bounds a thread's scratch memory.
constexpr Index kLongestTransform = Index{1} << 26;
constexpr double kImpossible = std::numeric_limits<double>::infinity();

// Nanoseconds for each complex vector, forward and inverse together, by radix. They are the mean of
// least-squares fits to random choices of radices on Sapphire Rapids, Zen 3 and Zen 5 cores, each
// scaled to about the last one's speed. The outer pass's figure includes the leaves.
struct PassCosts {
  double outer[kLargestRadix + 1];
  double middle[kLargestRadix + 1];
};
constexpr PassCosts kWideCosts{{0, 0, 8.1, 8.4, 8.9, 9.4, 9.8, 10.1, 10.3, 10.6, 10.8, 0, 11.2},
                               {0, 0, 2.2, 2.7, 3.1, 3.8, 3.9, 4.9, 4.6, 5.4, 5.4, 0, 5.5}};
constexpr PassCosts kNarrowCosts{{0, 0, 5.6, 6.0, 6.3, 6.8, 6.9, 8.0, 7.5, 8.6, 9.0, 0, 9.3},
                                 {0, 0, 1.8, 2.2, 2.4, 3.5, 3.2, 4.7, 3.8, 5.2, 5.1, 0, 5.1}};

const PassCosts& costs_for(int vector_bytes) {
  return vector_bytes == 64 ? kWideCosts : kNarrowCosts;
}

constexpr double kWindowNanoseconds = 80;

// A leaf holds this many vectors of real points.
constexpr Index kLeafVectors = 8;

// A pass over a block that does not fit a cache waits for the next one. So does one with more legs
// than L1 has ways, if they are whole pages apart.
double cache_nanoseconds(Index vector_bytes, Index leaves, int legs) {
  const Index bytes = leaves * kLeafVectors * vector_bytes;
  const int ways = vector_bytes == 64 ? 12 : 8;  // usual for processors with such vectors
  double per_line = legs > ways && bytes / legs % 2048 == 0 ? 1 : 0;
  if (bytes > (32 << 10)) per_line += 0.3;
  if (bytes > (256 << 10)) per_line += 1;
  if (bytes > (1 << 20)) per_line += 5;
  if (bytes > (8 << 20)) per_line += 10;
  return per_line * static_cast<double>(vector_bytes) / 64;
}

}  // namespace

RadixCatalogue::RadixCatalogue(int lanes, int element_bytes, std::vector<int> radices)
    : lanes_(lanes),
      vector_bytes_(lanes * element_bytes),
      middle_(std::move(radices), [bytes = vector_bytes_](Index leaves, int radix) {
        return costs_for(bytes).middle[radix] + cache_nanoseconds(bytes, leaves, radix);
      }) {
  const Index leaf = kLeafVectors * lanes;
  std::vector<Index> sizes{1};
  for (const int prime : {2, 3, 5, 7}) {
    if (std::ranges::count(middle_.radices(), prime) == 0) continue;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i] * prime * leaf <= kLongestTransform) sizes.push_back(sizes[i] * prime);
    }
  }
  std::ranges::sort(sizes);

  for (const Index leaves : std::span(sizes).subspan(1)) {
    middle_.factor(leaves);
    transforms_.push_back({leaves * leaf, false, right_angle(leaves).nanoseconds});
    if (leaves % 4 == 0) transforms_.push_back({leaves * leaf, true, cyclic(leaves).nanoseconds});
  }
}

Radices RadixCatalogue::radices_of(const Transform& transform) const {
  const Index leaves = transform.length / (kLeafVectors * lanes_);
  if (!transform.cyclic) {
    const int radix = right_angle(leaves).radix;
    return {radix, middle_.radices_of(leaves / radix)};
  }
  const Outer fold = cyclic(leaves);
  return {fold.radix, middle_.radices_of(2 * leaves / fold.radix), fold.folds_again,
          fold.folds_again ? middle_.radices_of(leaves / 32) : std::vector<int>()};
}

RadixCatalogue::Outer RadixCatalogue::right_angle(Index leaves) const {
  const PassCosts& costs = costs_for(vector_bytes_);
  Outer best{0, false, kImpossible};
  for (const int radix : middle_.radices()) {
    if (leaves % radix != 0) continue;
    const double per_vector = costs.outer[radix] +
                              cache_nanoseconds(vector_bytes_, leaves, 2 * radix) +
                              middle_.cost_of(leaves / radix);
    const double cost = kWindowNanoseconds + 4 * per_vector * leaves;
    if (cost < best.nanoseconds) best = {radix, false, cost};
  }
  return best;
}

// The more rows are folded, the smaller the blocks that go without an imaginary part.
RadixCatalogue::Outer RadixCatalogue::cyclic(Index leaves) const {
  const PassCosts& costs = costs_for(vector_bytes_);
  const int rows = leaves % 8 == 0 ? 16 : 8;
  const bool folds_again = leaves % 32 == 0;
  const double waste = folds_again ? 1.0 / 32 : 2.0 / rows;
  const double per_vector =
      cache_nanoseconds(vector_bytes_, leaves, 1) +
      (costs.outer[rows / 2] + middle_.cost_of(2 * leaves / rows)) * (1 + waste);
  return {rows, folds_again, kWindowNanoseconds + 4 * per_vector * leaves};
}

}  // namespace lagwise::cpu
