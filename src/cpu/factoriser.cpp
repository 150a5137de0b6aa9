#include "cpu/factoriser.hpp"

#include <cmath>
#include <limits>
#include <utility>

namespace lagwise::cpu {

Factoriser::Factoriser(std::vector<int> radices, PassCost pass_cost)
    : radices_(std::move(radices)), pass_cost_(std::move(pass_cost)) {}

double Factoriser::factor(Index length) {
  if (const auto known = splits_.find(length); known != splits_.end()) return known->second.cost;
  Split best{0, std::numeric_limits<double>::infinity()};
  for (const int radix : radices_) {
    if (length % radix != 0) continue;
    const double own = pass_cost_(length, radix);
    if (std::isinf(own)) continue;
    if (const double cost = own + factor(length / radix); cost < best.cost) best = {radix, cost};
  }
  splits_.emplace(length, best);
  return best.cost;
}

std::vector<int> Factoriser::radices_of(Index length) const {
  std::vector<int> radices;
  for (; length > 1; length /= radices.back()) radices.push_back(splits_.at(length).radix);
  return radices;
}

}  // namespace lagwise::cpu
