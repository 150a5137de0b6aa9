#pragma once

#include <complex>
#include <vector>

#include "lagwise/shape.hpp"

namespace lagwise::detail {

using Complex = std::complex<double>;

/// a * b, without the standard operator's slow recovery of infinities.
inline Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// exp(2 pi i k / n) for any k, to about one unit in the last place, from two tables of about
/// sqrt(n) entries.
class UnitRoots {
 public:
  explicit UnitRoots(Index n);

  Complex operator()(Index k) const {
    if (k < 0) k += n_;
    if (k < 0 || k >= n_) k = (k % n_ + n_) % n_;
    const Complex coarse = coarse_[k >> fine_bits_];
    return coarse + times(coarse, fine_minus_one_[k & ((Index{1} << fine_bits_) - 1)]);
  }

 private:
  Index n_;
  int fine_bits_;
  std::vector<Complex> coarse_;
  std::vector<Complex> fine_minus_one_;  // small, so its rounding error does not show
};

}  // namespace lagwise::detail
