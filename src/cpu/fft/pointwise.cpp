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
void copy_points(const T* from, std::span<const Slot> slots, T scale, T* to, Index step) {
  for (const Slot slot : slots) {
    store_cx(scaled(load_cx(from + slot), splat(scale)), to);
    to += step;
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
  const auto untangle_ends = [&](Vec<T> a, Vec<T> b, T scale) LAGWISE_INLINE_LAMBDA {
    const Vec<T> sum = hn::Mul(hn::Add(a, b), splat(scale));
    return Cx<T>{sum, hn::Mul(hn::Sub(a, b), splat(scale))};
  };
  // Bins 0 and half are real.
  const Cx<T> first = load_cx(buffer + slots[0]);
  if (inverse) {
    store_cx(untangle_ends(first.re, load_cx(buffer + slots[half]).re, 1), buffer + slots[0]);
  } else {
    const Cx<T> ends = untangle_ends(first.re, first.im, 2);
    store_cx<T>({ends.re, splat(T{0})}, buffer + slots[0]);
    store_cx<T>({ends.im, splat(T{0})}, buffer + slots[half]);
  }
  for (Index k = 1; k <= half - k; ++k) {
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
void separate_points(T* buffer, const Slot* a_slots, std::span<const Slot> b_slots) {
  for (std::size_t k = 0; k < b_slots.size(); ++k) {
    const Cx<T> z = load_cx(buffer + a_slots[k]);
    const Cx<T> mirror = k == 0 ? z : load_cx(buffer + b_slots[k]);
    store_cx<T>({hn::Add(z.re, mirror.re), hn::Sub(z.im, mirror.im)}, buffer + a_slots[k]);
    store_cx<T>({hn::Add(z.im, mirror.im), hn::Sub(mirror.re, z.re)}, buffer + b_slots[k]);
  }
}

template <class T>
void combine_points(T* a, const T* b, Index length) {
  store_cx<T>({load_cx(a).im, load_cx(b).im}, a);
  for (Index k = 1; k < length - k; ++k) {
    const Cx<T> p = load_cx(a + k * kCx<T>);
    const Cx<T> q = load_cx(b + k * kCx<T>);
    store_cx<T>({hn::Add(p.im, q.re), hn::Sub(q.im, p.re)}, a + k * kCx<T>);
    store_cx<T>({hn::Sub(p.im, q.re), hn::Add(q.im, p.re)}, a + (length - k) * kCx<T>);
  }
}

template <class T>
fft::PointwiseKernels<T> fft_pointwise() {
  return {multiply_line<T>,   multiply_points<T>, copy_points<T>,   untangle_line<T>,
          untangle_points<T>, separate_points<T>, combine_points<T>};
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
