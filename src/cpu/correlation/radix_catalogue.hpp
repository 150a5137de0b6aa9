// Which transform lengths the CPU has, the cheapest radices for each, and what they cost.
#pragma once

#include <span>
#include <vector>

#include "core/correlation/engine.hpp"
#include "cpu/factoriser.hpp"

namespace lagwise::cpu {

/// The passes of a transform above its leaves, from the outside in.
struct Radices {
  /// The radix of the right-angle pass. For a cyclic transform, the rows of the outer fold.
  int outer = 0;
  std::vector<int> middle;
  /// Cyclic only: whether an inner fold follows, and the passes over the blocks that it makes.
  bool folds_again = false;
  std::vector<int> small_middle;
};

class RadixCatalogue {
 public:
  RadixCatalogue(int lanes, int element_bytes, std::vector<int> radices);

  std::span<const detail::Transform> transforms() const { return transforms_; }
  Radices radices_of(const detail::Transform& transform) const;

 private:
  struct Outer {
    int radix = 0;
    bool folds_again = false;
    double nanoseconds = 0;
  };

  Outer right_angle(Index leaves) const;
  Outer cyclic(Index leaves) const;

  int lanes_;
  int vector_bytes_;
  /// Splits a block down to its leaves. Costs are nanoseconds for each vector.
  Factoriser middle_;
  std::vector<detail::Transform> transforms_;
};

}  // namespace lagwise::cpu
