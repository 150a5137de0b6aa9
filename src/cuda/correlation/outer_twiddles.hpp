// The twiddles of a pass that splits a long window through global memory.
#pragma once

#include "core/unit_roots.hpp"
#include "cuda/complex.hpp"
#include "cuda/workspace.hpp"

namespace lagwise::cuda {

inline constexpr int kFineColumns = 32;

/// The warps that share a butterfly. A radix that is too wide for one is a square.
LAGWISE_HOST_DEVICE constexpr int warps_of_radix(int radix) {
  int side = 1;
  while (radix > 16 && side * side < radix) ++side;
  return side;
}

/// The twiddle of column n in remainder k is coarse (1 + fine).
template <class T>
struct OuterTwiddles {
  const Complex<T>* coarse;         // [n / kFineColumns][k]
  const Complex<T>* fine;           // [k][n % kFineColumns]
  const Complex<T>* between_steps;  // [k1][j2] of an `OuterColumn` that takes two

#ifdef __CUDACC__
  template <int Radix>
  __device__ __forceinline__ Complex<T> at(unsigned column, int k) const {
    const Complex<T> base = coarse[column / kFineColumns * Radix + k];
    return times_add(base, fine[k * kFineColumns + column % kFineColumns], base);
  }
#endif
};

template <class T>
class OuterTables {
 public:
  /// For a window of `points` complex points.
  OuterTables(const Workspace& workspace, int radix, Index points) {
    const detail::UnitRoots root(4 * points);
    const auto exact = [&](Index column, int k) { return root(column * (4 * k + 1 - radix)); };
    const auto rounded = [](detail::Complex value) {
      return Complex<T>{static_cast<T>(value.real()), static_cast<T>(value.imag())};
    };
    std::vector<Complex<T>> coarse, fine;
    for (Index column = 0; column < points / radix; column += kFineColumns) {
      for (int k = 0; k < radix; ++k) coarse.push_back(rounded(exact(column, k)));
    }
    for (int k = 0; k < radix; ++k) {
      for (int column = 0; column < kFineColumns; ++column) {
        // cos - 1 = -2 sin^2 of half the angle, which keeps the digits that subtracting would lose.
        const detail::Complex turn = exact(column, k);
        fine.push_back(rounded({-turn.imag() * turn.imag() / (1 + turn.real()), turn.imag()}));
      }
    }
    const int side = warps_of_radix(radix);
    const detail::UnitRoots short_root(Index{4} * radix);
    between_steps_ = std::ssize(fine);
    for (int k1 = 0; k1 < side; ++k1) {
      for (int j2 = 0; j2 < side; ++j2) fine.push_back(rounded(short_root((4 * k1 + 1) * j2)));
    }
    coarse_ = workspace.upload(coarse);
    fine_ = workspace.upload(fine);
  }

  OuterTwiddles<T> twiddles() const {
    return {coarse_.data(), fine_.data(), fine_.data() + between_steps_};
  }

 private:
  Table<Complex<T>> coarse_;
  Table<Complex<T>> fine_;
  Index between_steps_;  // where those follow the fine ones
};

}  // namespace lagwise::cuda
