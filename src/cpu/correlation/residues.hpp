// Follows a transform's blocks as its passes split them, to give their twiddles.
//
// A window is a polynomial. The forward transform reduces it modulo ever smaller factors z^n - c
// until only values at roots of unity are left, and their order is never restored.
#pragma once

#include <array>

#include "core/integers.hpp"
#include "core/unit_roots.hpp"

namespace lagwise::cpu {

/// A block of `size` coefficients, named by one root of its modulus: exp(2 pi i root / 2N), for a
/// real transform of N points.
struct Residue {
  Index root = 0;
  Index size = 0;
  /// What the forward and inverse passes above it multiply by, together.
  double gain = 1;
  /// What the forward passes alone multiply by, because their twiddles are centred.
  detail::Complex forward_gain = 1;
};

/// One pass's split of one block.
class Split {
 public:
  Split(const detail::UnitRoots& roots, Index length, const Residue& block, int radix)
      : roots_(roots), radix_(radix), spacing_(2 * length / block.size), child_(block) {
    // The root of smallest angle keeps radix 4's tangents within [-1, 1].
    child_.root = detail::modulo(block.root + spacing_ / 2, spacing_) - spacing_ / 2;
    child_.size /= radix;
    twiddle_ = power(1);
    child_.gain *= radix == 4 ? 4 / (twiddle_.real() * twiddle_.real()) : radix;
    child_.forward_gain =
        detail::times(child_.forward_gain,
                      radix == 4 ? conj(twiddle_) / twiddle_.real() : power(-((radix - 1) / 2)));
  }

  Residue child(int k) const {
    Residue child = child_;
    child.root += k * spacing_;
    return child;
  }

  /// What the pass reads for this block: `table_size` numbers.
  std::array<double, 12> twiddles() const {
    std::array<double, 12> table{};
    if (radix_ == 4) {
      const double secant = 1 / twiddle_.real();
      const detail::Complex square = power(2) * secant;
      return {twiddle_.imag() * secant, secant, square.real(), square.imag()};
    }
    for (int j = 0; j < radix_ / 2; ++j) {
      const detail::Complex twiddle = power(j + 1);
      table[2 * j] = twiddle.real();
      table[2 * j + 1] = twiddle.imag();
    }
    return table;
  }
  static constexpr int table_size(int radix) { return radix / 2 * 2; }

 private:
  detail::Complex power(int exponent) const { return roots_(child_.root * child_.size * exponent); }

  const detail::UnitRoots& roots_;
  int radix_;
  Index spacing_;  // between the roots of the modulus
  Residue child_;
  detail::Complex twiddle_;
};

}  // namespace lagwise::cpu
