#include "cpu/fft/radix_passes.hpp"

#include <functional>
#include <numeric>
#include <utility>

#include "core/unit_roots.hpp"

namespace lagwise::cpu::fft {
namespace {

using detail::UnitRoots;

template <class T>
void append_powers(const UnitRoots& root, Index exponent, Pass<T>& pass) {
  for (int j = 1; j < pass.radix; ++j) pass.twiddles.emplace_back(root(j * exponent));
}

/// `root(unit)` is the first root of the order of the radix.
template <class T>
void append_roots(const UnitRoots& root, Index unit, Pass<T>& pass) {
  for (int k = 1; k <= pass.radix / 2; k += 2) {
    for (int j = 1; j <= pass.radix / 2; ++j) {
      for (const int bin : {k, k + 1}) pass.roots.emplace_back(root(unit * j * bin));
    }
  }
}

}  // namespace

// A right-angle pass splits each residue modulo z^n - w^(n e) into `radix` smaller ones, where w
// is a primitive root of order 4 length, so its twiddles change from block to block. A cyclic pass
// decimates in frequency, so they change within a block, and are all 1 in the last pass.
template <class T>
RadixPasses<T>::RadixPasses(const PassKernels<T>& kernels, int lanes, std::vector<int> radices,
                            bool right_angle)
    : radices_(std::move(radices)) {
  const Index length =
      std::reduce(radices_.begin(), radices_.end(), Index{1}, std::multiplies<Index>());
  const Index point = 2 * Index{lanes}, turn = right_angle ? 4 * length : length;
  const UnitRoots root(turn);
  std::vector<Index> exponents{1};
  Index blocks = 1;
  for (const int radix : radices_) {
    const Index leg = length / (blocks * radix);
    const auto first = kernels.sweep_for(radix, Twiddles::first);
    const auto last =
        kernels.sweep_for(radix, leg == 1 && !right_angle ? Twiddles::none : Twiddles::last);
    Pass<T> pass{right_angle ? first : last,
                 right_angle ? last : first,
                 radix,
                 leg * point,
                 {blocks, radix * leg * point, right_angle ? radix - 1 : 0},
                 {leg, point, right_angle ? 0 : radix - 1}};
    if (leg == 1) std::swap(pass.outer, pass.inner);
    if (right_angle) {
      std::vector<Index> children;
      for (const Index exponent : exponents) {
        append_powers(root, exponent * leg, pass);
        for (int k = 0; k < radix; ++k) children.push_back(exponent + 4 * blocks * k);
      }
      exponents = std::move(children);
    } else {
      for (Index m = 0; m < leg; ++m) append_powers(root, m * blocks, pass);
    }
    if (!is_unrolled(radix)) append_roots(root, turn / radix, pass);
    passes_.push_back(std::move(pass));

    last_steps_ = length / radix * walk_steps(radix, lanes * sizeof(T));
    steps_ += last_steps_;
    blocks *= radix;
  }
}

template class RadixPasses<float>;
template class RadixPasses<double>;

}  // namespace lagwise::cpu::fft
