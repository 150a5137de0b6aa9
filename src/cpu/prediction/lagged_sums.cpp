#include "cpu/prediction/lagged_sums.hpp"

#include <algorithm>
#include <bit>

#include "core/backend.hpp"
#include "cpu/backend.hpp"
#include "cpu/flush_denormals.hpp"

namespace lagwise::cpu::prediction {

using namespace detail;

namespace {

// A transform of n points takes as long as this many times n log2(n) products of a direct sum.
constexpr double kProductsPerButterfly = 4;

template <class T>
View<T, 3> as_row(T* values, Index count) {
  return View<T, 3>::unchecked(values, {1, 1, count}, {count, count, 1});
}

}  // namespace

template <class Real>
Device Toolkit<Real>::one_thread() const {
  return {backend(set_), nullptr, 1};
}

template <class Real>
const FftPlan<Real>& Toolkit<Real>::transform(Index length) const {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<FftPlan<Real>>& plan = transforms_[length];
  if (!plan) plan = backend(set_)->template engines<Real>().fft->plan({{1, length}, true});
  return *plan;
}

template <class Real>
template <class T>
Real* LaggedSums<Real>::load(const Signal<T>& signal, Index count, Room<Real>& room) const {
  Real* values = room.take(count);
  const Index begin = std::clamp<Index>(signal.live.begin - signal.offset, 0, count);
  const Index end = std::clamp<Index>(signal.live.end - signal.offset, begin, count);
  std::fill(values, values + begin, 0);
  std::fill(values + end, values + count + kSpare, 0);
  if (signal.stride != 1 || begin == end) {
    for (Index i = begin; i < end; ++i) values[i] = static_cast<Real>(signal[i]);
  } else if constexpr (std::is_same_v<T, float>) {
    code_.scale_floats(&signal.data[signal.offset + begin], end - begin, signal.scale,
                       values + begin);
  } else {
    code_.scale_doubles(&signal.data[signal.offset + begin], end - begin, signal.scale,
                        values + begin);
  }
  return values;
}

template <class Real>
auto LaggedSums<Real>::blocks_if_quicker(Index terms, Index lags) -> std::optional<Blocks> {
  const Index shorter = std::min(terms, lags);
  double least = static_cast<double>(terms) * static_cast<double>(lags);
  std::optional<Blocks> best;
  for (int bits = std::bit_width<std::size_t>(shorter), last = bits + 4; bits < last; ++bits) {
    const Index length = Index{1} << bits;
    const Index hop = length - shorter + 1;
    const Index transforms = 2 * divide_up(std::max(terms, lags), hop) + 1;
    const double products =
        kProductsPerButterfly * static_cast<double>(transforms * length) * std::max(bits, 10);
    if (products >= least) continue;
    least = products;
    best = terms <= lags ? Blocks{length, terms, hop} : Blocks{length, hop, lags};
  }
  return best;
}

template <class Real>
Real* LaggedSums<Real>::sum(const Real* a, Index terms, const Real* b, Index lags) {
  const FlushDenormals flush;
  Real* sums = sums_.take(lags);
  if (const std::optional<Blocks> blocks = blocks_if_quicker(terms, lags)) {
    by_transforms(*blocks, a, terms, b, lags, sums);
  } else {
    code_.slide(a, terms, b, lags, sums);
  }
  return sums;
}

// Only one of the two loops has more than one turn.
template <class Real>
void LaggedSums<Real>::by_transforms(const Blocks& blocks, const Real* a, Index terms,
                                     const Real* b, Index lags, Real* sums) {
  const Device& device = one_thread_ ? *one_thread_ : one_thread_.emplace(toolkit_.one_thread());
  const FftPlan<Real>& plan = toolkit_.transform(blocks.length);
  const Index bins = blocks.length / 2 + 1;
  const Index pitch = round_up(bins, kSpare);
  std::complex<Real>* spectra = spectra_.take(3 * pitch);
  const auto a_spectrum = as_row(spectra, bins);
  const auto b_spectrum = as_row(spectra + pitch, bins);
  const auto product = as_row(spectra + 2 * pitch, bins);

  for (Index k = 0; k < lags; k += blocks.lags) {
    const Index lags_now = std::min(blocks.lags, lags - k);
    for (Index j = 0; j < terms; j += blocks.terms) {
      const Index terms_now = std::min(blocks.terms, terms - j);
      if (k == 0) plan.run(device, FftDirection::forward, 1, as_row(a + j, terms_now), a_spectrum);
      plan.run(device, FftDirection::forward, 1, as_row(b + j + k, terms_now + lags_now - 1),
               b_spectrum);
      device.backend().engines<Real>().fft->multiply(
          device, {b_spectrum, a_spectrum, product, {.conjugate = true, .accumulate = j > 0}});
    }
    plan.run(device, FftDirection::inverse, 1 / static_cast<Real>(blocks.length), product,
             as_row(sums + k, lags_now));
  }
}

template class Toolkit<float>;
template class Toolkit<double>;
template class LaggedSums<float>;
template class LaggedSums<double>;
template float* LaggedSums<float>::load(const Signal<float>&, Index, Room<float>&) const;
template float* LaggedSums<float>::load(const Signal<double>&, Index, Room<float>&) const;
template double* LaggedSums<double>::load(const Signal<float>&, Index, Room<double>&) const;
template double* LaggedSums<double>::load(const Signal<double>&, Index, Room<double>&) const;

}  // namespace lagwise::cpu::prediction
