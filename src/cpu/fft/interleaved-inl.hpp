// Between callers' memory, where the parts of a complex number are neighbours, and vectors.
// Compiled for each target.
#include <algorithm>
#include <array>
#include <complex>

#include "cpu/highway.hpp"

#if defined(LAGWISE_CPU_FFT_INTERLEAVED_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAGWISE_CPU_FFT_INTERLEAVED_INL
#undef LAGWISE_CPU_FFT_INTERLEAVED_INL
#else
#define LAGWISE_CPU_FFT_INTERLEAVED_INL
#endif

#include "cpu/complex_vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {

template <class T>
HWY_INLINE Cx<T> splat_cx(const std::complex<T>& value) {
  return {splat(value.real()), splat(value.imag())};
}

#if HWY_MEM_OPS_MIGHT_FAULT
// Fewer values than fit, a half at a time. A detour through memory would stall the wide load.
template <class D>
HWY_INLINE hn::Vec<D> load_in_halves(D tag, Index count, const hn::TFromD<D>* from) {
  constexpr Index kHalf = hn::MaxLanes(D()) / 2;
  if constexpr (kHalf == 0) {
    return hn::Zero(tag);
  } else {
    const hn::Half<D> half;
    if (count < kHalf) return hn::Combine(tag, hn::Zero(half), load_in_halves(half, count, from));
    return hn::Combine(tag, load_in_halves(half, count - kHalf, from + kHalf),
                       hn::LoadU(half, from));
  }
}

template <class D>
HWY_INLINE void store_in_halves(D /*tag*/, Index count, hn::Vec<D> values, hn::TFromD<D>* to) {
  constexpr Index kHalf = hn::MaxLanes(D()) / 2;
  if constexpr (kHalf > 0) {
    const hn::Half<D> half;
    if (count < kHalf) return store_in_halves(half, count, hn::LowerHalf(half, values), to);
    hn::StoreU(hn::LowerHalf(half, values), half, to);
    store_in_halves(half, count - kHalf, hn::UpperHalf(half, values), to + kHalf);
  }
}
#endif

/// Touches only the first `count` values, which may be none or more than fit. Other lanes are 0.
template <class T>
HWY_INLINE Vec<T> load_up_to(Index count, const T* from) {
  const Tag<T> tag;
  if (count >= kLanes<T>) return hn::LoadU(tag, from);
#if HWY_MEM_OPS_MIGHT_FAULT
  return load_in_halves(tag, count, from);
#else
  return hn::MaskedLoad(hn::FirstN(tag, std::max<Index>(count, 0)), tag, from);
#endif
}

template <class T>
HWY_INLINE void store_up_to(Index count, Vec<T> values, T* to) {
  const Tag<T> tag;
  if (count >= kLanes<T>) return hn::StoreU(values, tag, to);
#if HWY_MEM_OPS_MIGHT_FAULT
  store_in_halves(tag, count, values, to);
#else
  hn::BlendedStore(values, hn::FirstN(tag, std::max<Index>(count, 0)), tag, to);
#endif
}

/// The first `count` complex numbers.
template <class T>
HWY_INLINE Cx<T> load_interleaved(Index count, const T* from) {
  const Vec<T> low = load_up_to(2 * count, from);
  const Vec<T> high = load_up_to(2 * count - kLanes<T>, from + kLanes<T>);
  return {hn::ConcatEven(Tag<T>(), high, low), hn::ConcatOdd(Tag<T>(), high, low)};
}

template <class T>
HWY_INLINE void store_interleaved(Index count, Cx<T> values, T* to) {
  // Interleaving works within 16-byte blocks, so first give each block the lanes that it needs.
  if constexpr (HWY_MAX_BYTES > 16) {
    static constexpr auto kOrder = [] {
      constexpr int kHalfBlock = 8 / sizeof(T);
      std::array<hwy::MakeSigned<T>, kLanes<T>> order{};
      for (int i = 0; i < kLanes<T>; ++i) {
        const int half = i / kHalfBlock;
        order[i] = half % 2 * kLanes<T> / 2 + half / 2 * kHalfBlock + i % kHalfBlock;
      }
      return order;
    }();
    const auto order = hn::SetTableIndices(Tag<T>(), kOrder.data());
    values = {hn::TableLookupLanes(values.re, order), hn::TableLookupLanes(values.im, order)};
  }
  store_up_to(2 * count, hn::InterleaveLower(Tag<T>(), values.re, values.im), to);
  store_up_to(2 * count - kLanes<T>, hn::InterleaveUpper(Tag<T>(), values.re, values.im),
              to + kLanes<T>);
}

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
