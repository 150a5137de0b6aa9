// Splits a length into the radices of the cheapest passes.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "lagwise/shape.hpp"

namespace lagwise::cpu {

class Factoriser {
 public:
  /// For each point, of a pass that splits blocks of `length`. Infinity forbids it.
  using PassCost = std::function<double(Index length, int radix)>;

  /// A tie goes to the radix that is listed first.
  Factoriser(std::vector<int> radices, PassCost pass_cost);

  /// Finds the passes, and returns their cost for each point. It is infinite if there are none.
  double factor(Index length);

  // For a length that has been factored. Any number of threads may call these at once.
  double cost_of(Index length) const { return splits_.at(length).cost; }
  /// From the pass that splits the whole length on.
  std::vector<int> radices_of(Index length) const;

  const std::vector<int>& radices() const { return radices_; }

 private:
  struct Split {
    int radix;
    double cost;
  };

  std::vector<int> radices_;
  PassCost pass_cost_;
  std::unordered_map<Index, Split> splits_{{1, {1, 0}}};
};

}  // namespace lagwise::cpu
