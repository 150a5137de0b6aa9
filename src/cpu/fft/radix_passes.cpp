#include "cpu/image/line_transform.hpp"

#include <cmath>
#include <limits>

#include "core/unit_roots.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

// Loads and stores, arithmetic and the loop, for each complex vector.
double pass_cycles(int radix) { return 1.6 + 0.6 * std::log2(radix) + 3.0 / radix; }

template <class T>
void append_powers(const UnitRoots& root, Index exponent, int radix, std::vector<T>& table) {
  for (int j = 1; j < radix; ++j) {
    const Complex twiddle = root(j * exponent);
    table.push_back(static_cast<T>(twiddle.real()));
    table.push_back(static_cast<T>(twiddle.imag()));
  }
}

}  // namespace

auto LineFactoriser::cheapest(Index length) -> const Factors& {
  if (const auto found = known_.find(length); found != known_.end()) return found->second;
  Factors best{{}, length == 1 ? 0 : std::numeric_limits<double>::infinity()};
  for (int radix = 2; radix <= kLargestLineRadix; ++radix) {
    if (!available_[radix] || length % radix != 0) continue;
    const Factors& rest = cheapest(length / radix);
    if (rest.cycles + pass_cycles(radix) >= best.cycles) continue;
    best = {rest.radices, rest.cycles + pass_cycles(radix)};
    best.radices.push_back(radix);
  }
  // The first pass has the widest legs, so the fewer of them the fewer clashes in the cache.
  std::ranges::sort(best.radices);
  return known_[length] = best;
}

// A right-angle pass splits each residue modulo z^n - w^(n e) into `radix` smaller ones, where w
// is a primitive root of order 4 length, so its twiddles change from block to block. A cyclic pass
// decimates in frequency, so they change within a block, and the last pass needs none.
template <class T>
LineTransform<T>::LineTransform(const ImageCode<T>& code, std::vector<int> radices,
                                bool right_angle)
    : code_(code.lines), radices_(std::move(radices)), right_angle_(right_angle) {
  for (const int radix : radices_) length_ *= radix;
  const Index point = 2 * code.rows.lanes;
  const UnitRoots root(4 * length_);
  std::vector<Index> exponents{1};
  Index blocks = 1;
  twiddles_.reserve(radices_.size());
  for (const int radix : radices_) {
    const Index leg = length_ / (blocks * radix);
    const Index row = 2 * (radix - 1);
    std::vector<T>& table = twiddles_.emplace_back();
    if (right_angle) {
      std::vector<Index> children;
      for (const Index exponent : exponents) {
        append_powers(root, exponent * leg, radix, table);
        for (int k = 0; k < radix; ++k) children.push_back(exponent + 4 * k * blocks);
      }
      exponents = std::move(children);
    } else {
      for (Index m = 0; m < leg; ++m) append_powers(root, 4 * m * blocks, radix, table);
    }
    LinePass<T> pass{radix,
                     leg * point,
                     {blocks, radix * leg * point, right_angle ? row : 0},
                     {leg, point, right_angle ? 0 : row},
                     table.data()};
    if (leg == 1) std::swap(pass.outer, pass.inner);
    passes_.push_back(pass);

    const Index steps = length_ / radix * walk_steps(radix, code.rows.lanes * sizeof(T));
    filter_steps_ = 2 * steps_ + steps;
    steps_ += steps;
    blocks *= radix;
  }
}

template <class T>
void LineTransform<T>::forward(T* line, std::size_t passes, Walk& walk) const {
  const auto& sweeps = right_angle_ ? code_.twiddle_first : code_.twiddle_last;
  for (std::size_t i = 0; i < passes; ++i) sweeps[passes_[i].radix](passes_[i], line, walk);
}

template <class T>
void LineTransform<T>::inverse(T* line, std::size_t passes, Walk& walk) const {
  const auto& sweeps = right_angle_ ? code_.twiddle_last : code_.twiddle_first;
  for (std::size_t i = passes; i-- > 0;) sweeps[passes_[i].radix](passes_[i], line, walk);
}

template <class T>
void LineTransform<T>::filter(T* line, const T* filter, Walk& walk) const {
  forward(line, passes_.size() - 1, walk);
  code_.filter[radices_.back()](line, filter, length_, walk);
  inverse(line, passes_.size() - 1, walk);
}

template class LineTransform<float>;
template class LineTransform<double>;

}  // namespace lagwise::cpu
