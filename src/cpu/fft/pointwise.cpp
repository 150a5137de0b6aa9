// Products, and the step between a real transform and a complex one of half its length.
#include "cpu/highway.hpp"

#include "cpu/fft/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fft/pointwise.cpp"
#include <hwy/foreach_target.h>

#include "cpu/fft/interleaved-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

using fft::Slot;

template <class T>
HWY_INLINE const T* parts_of(const std::complex<T>* values) {
  return reinterpret_cast<const T*>(values);
}
template <class T>
HWY_INLINE T* parts_of(std::complex<T>* values) {
  return reinterpret_cast<T*>(values);
}

/// Multiplying interleaved numbers by this conjugates them.
template <class T>
HWY_INLINE Vec<T> conjugator() {
  return hn::OddEven(splat<T>(-1), splat<T>(1));
}

/// a b for interleaved numbers, or a conj(b) if `sign` is the conjugator and not its negative.
template <class T>
HWY_INLINE Vec<T> interleaved_product(Vec<T> a, Vec<T> b, Vec<T> sign) {
  const Vec<T> crossed = hn::Mul(hn::Reverse2(Tag<T>(), a), hn::Mul(hn::DupOdd(b), sign));
  return hn::MulAdd(a, hn::DupEven(b), crossed);
}

template <class T>
void multiply_line(const std::complex<T>* a, const std::complex<T>* b, std::complex<T>* result,
                   Index count, MultiplyOptions options) {
  const Vec<T> sign = options.conjugate ? conjugator<T>() : hn::Neg(conjugator<T>());
  for (Index i = 0; i < 2 * count; i += kLanes<T>) {
    const Index left = 2 * count - i;
    Vec<T> product = interleaved_product<T>(load_up_to(left, parts_of(a) + i),
                                            load_up_to(left, parts_of(b) + i), sign);
    if (options.accumulate) product = hn::Add(product, load_up_to(left, parts_of(result) + i));
    store_up_to(left, product, parts_of(result) + i);
  }
}

template <class T>
void multiply_points(const T* from, const Slot* slots, std::span<const std::complex<T>> factors,
                     T* to) {
  for (std::size_t k = 0; k < factors.size(); ++k) {
    const Cx<T> point = load_cx(from + (slots == nullptr ? k * kCx<T> : slots[k]));
    store_cx(times(point, splat_cx(factors[k])), to + k * kCx<T>);
  }
}

template <class T>
void untangle_line(const std::complex<T>* from, std::complex<T>* to, Index half,
                   const std::complex<T>* twiddles, bool inverse) {
  constexpr Index kBins = kLanes<T> / 2;
  const Tag<T> tag;
  const Vec<T> conjugate = conjugator<T>();
  const Vec<T> sign = inverse ? conjugate : hn::Neg(conjugate);
  const auto mirrored = [&](Vec<T> bins) LAGWISE_INLINE_LAMBDA {
    return hn::Mul(hn::Reverse2(tag, hn::Reverse(tag, bins)), conjugate);
  };
  // The last two vectors may overlap, but never reach a bin that is already done.
  Index k = 1;
  for (; k + kBins - 1 <= half - k; k += kBins) {
    const Index mirror = half - k - kBins + 1;
    const Vec<T> a = hn::LoadU(tag, parts_of(from + k));
    const Vec<T> b = mirrored(hn::LoadU(tag, parts_of(from + mirror)));
    const Vec<T> sum = hn::Add(a, b);
    const Vec<T> turned =
        interleaved_product<T>(hn::Sub(a, b), hn::LoadU(tag, parts_of(twiddles + k)), sign);
    hn::StoreU(mirrored(hn::Sub(sum, turned)), tag, parts_of(to + mirror));
    hn::StoreU(hn::Add(sum, turned), tag, parts_of(to + k));
  }
  for (; k <= half - k; ++k) {
    const std::complex<T> a = from[k];
    const std::complex<T> b = std::conj(from[half - k]);
    const std::complex<T> turned = (a - b) * (inverse ? std::conj(twiddles[k]) : twiddles[k]);
    to[half - k] = std::conj(a + b - turned);
    to[k] = a + b + turned;
  }
}

template <class T>
void untangle_points(T* buffer, const Slot* slots, Index half, const std::complex<T>* twiddles,
                     bool inverse) {
  for (Index k = 0; k <= half - k; ++k) {
    const Cx<T> a = load_cx(buffer + slots[k]);
    const Cx<T> b = load_cx(buffer + slots[half - k]);
    const Cx<T> sum{hn::Add(a.re, b.re), hn::Sub(a.im, b.im)};
    const Cx<T> difference{hn::Sub(a.re, b.re), hn::Add(a.im, b.im)};
    const Cx<T> twiddle = splat_cx(twiddles[k]);
    const Cx<T> turned = inverse ? times<true>(difference, twiddle) : times(difference, twiddle);
    store_cx<T>({hn::Sub(sum.re, turned.re), hn::Sub(turned.im, sum.im)}, buffer + slots[half - k]);
    store_cx(sum + turned, buffer + slots[k]);
  }
}

template <class T>
fft::PointwiseKernels<T> fft_pointwise() {
  return {multiply_line<T>, multiply_points<T>, untangle_line<T>, untangle_points<T>};
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu::fft {

template <class T>
PointwiseKernels<T> pointwise_kernels(InstructionSet set) {
  return LAGWISE_FOR_INSTRUCTION_SET(set, fft_pointwise<T>)();
}

template PointwiseKernels<float> pointwise_kernels(InstructionSet);
template PointwiseKernels<double> pointwise_kernels(InstructionSet);

}  // namespace lagwise::cpu::fft
#endif
