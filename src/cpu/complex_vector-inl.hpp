// Vectors of complex numbers with split real and imaginary parts. Compiled for each target.
#include <utility>

#include "core/compile_time.hpp"
#include "cpu/highway.hpp"

#if defined(LAGWISE_CPU_COMPLEX_VECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAGWISE_CPU_COMPLEX_VECTOR_INL
#undef LAGWISE_CPU_COMPLEX_VECTOR_INL
#else
#define LAGWISE_CPU_COMPLEX_VECTOR_INL
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using detail::Int;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vec = hn::Vec<Tag<T>>;
template <class T>
inline constexpr int kLanes = HWY_MAX_BYTES / sizeof(T);

template <class T>
HWY_INLINE Vec<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

/// For a value that is used twice: g++ would load it twice, and loads are what butterflies lack.
template <class V>
HWY_INLINE V in_register(V vector) {
#if HWY_ARCH_X86 && HWY_COMPILER_GCC_ACTUAL
  asm("" : "+v"(vector.raw));
#endif
  return vector;
}

/// Kahan's step: `error` is what the sum still lacks.
template <class V>
HWY_INLINE void add_compensated(V term, V& sum, V& error) {
  const V corrected = hn::Add(term, error);
  const V next = hn::Add(sum, corrected);
  error = hn::Sub(corrected, hn::Sub(next, sum));
  sum = next;
}

/// Calls f(Int<0>) ... f(Int<N - 1>).
template <class F, int... I>
HWY_INLINE void unroll_sequence([[maybe_unused]] F f, std::integer_sequence<int, I...>) {
  (f(Int<I>()), ...);
}
template <int N, class F>
HWY_INLINE void unroll(F f) {
  unroll_sequence(f, std::make_integer_sequence<int, N>());
}

/// In memory: a vector of real parts, then a vector of imaginary parts.
template <class T>
struct Cx {
  Vec<T> re, im;
};
/// The elements of T in one Cx.
template <class T>
inline constexpr int kCx = 2 * kLanes<T>;

template <class T>
HWY_INLINE Cx<T> load_cx(const T* from) {
  return {in_register(hn::Load(Tag<T>(), from)), in_register(hn::Load(Tag<T>(), from + kLanes<T>))};
}
template <class T>
HWY_INLINE void store_cx(Cx<T> x, T* to) {
  hn::Store(x.re, Tag<T>(), to);
  hn::Store(x.im, Tag<T>(), to + kLanes<T>);
}

template <class T>
HWY_INLINE Cx<T> operator+(Cx<T> a, Cx<T> b) {
  return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)};
}
template <class T>
HWY_INLINE Cx<T> operator-(Cx<T> a, Cx<T> b) {
  return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)};
}
template <class T>
HWY_INLINE Cx<T> scaled(Cx<T> a, Vec<T> k) {
  return {hn::Mul(a.re, k), hn::Mul(a.im, k)};
}

/// a w, or a conj(w).
template <bool Conjugate = false, class T>
HWY_INLINE Cx<T> times(Cx<T> a, Cx<T> w) {
  if constexpr (Conjugate) {
    return {hn::MulAdd(a.im, w.im, hn::Mul(a.re, w.re)),
            hn::NegMulAdd(a.re, w.im, hn::Mul(a.im, w.re))};
  } else {
    return {hn::NegMulAdd(a.im, w.im, hn::Mul(a.re, w.re)),
            hn::MulAdd(a.re, w.im, hn::Mul(a.im, w.re))};
  }
}

/// a + k b, a - k b, a + i k b and a - i k b for real k: two fused operations each.
template <class T>
HWY_INLINE Cx<T> plus_k(Cx<T> a, Vec<T> k, Cx<T> b) {
  return {hn::MulAdd(k, b.re, a.re), hn::MulAdd(k, b.im, a.im)};
}
template <class T>
HWY_INLINE Cx<T> minus_k(Cx<T> a, Vec<T> k, Cx<T> b) {
  return {hn::NegMulAdd(k, b.re, a.re), hn::NegMulAdd(k, b.im, a.im)};
}
template <class T>
HWY_INLINE Cx<T> plus_ik(Cx<T> a, Vec<T> k, Cx<T> b) {
  return {hn::NegMulAdd(k, b.im, a.re), hn::MulAdd(k, b.re, a.im)};
}
template <class T>
HWY_INLINE Cx<T> minus_ik(Cx<T> a, Vec<T> k, Cx<T> b) {
  return {hn::MulAdd(k, b.im, a.re), hn::NegMulAdd(k, b.re, a.im)};
}

/// a + i b and a - i b.
template <class T>
HWY_INLINE Cx<T> plus_i(Cx<T> a, Cx<T> b) {
  return {hn::Sub(a.re, b.im), hn::Add(a.im, b.re)};
}
template <class T>
HWY_INLINE Cx<T> minus_i(Cx<T> a, Cx<T> b) {
  return {hn::Add(a.re, b.im), hn::Sub(a.im, b.re)};
}

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
