// What every pass uses: the radices, and the memory traffic that is spread over its loop.
#include <algorithm>

#include "cpu/correlation/vector_code.hpp"
#include "cpu/highway.hpp"

#if defined(LAGWISE_CPU_CORRELATION_STREAMING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAGWISE_CPU_CORRELATION_STREAMING_INL
#undef LAGWISE_CPU_CORRELATION_STREAMING_INL
#else
#define LAGWISE_CPU_CORRELATION_STREAMING_INL
#endif

#include <hwy/cache_control.h>

#include "cpu/complex_vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {

inline constexpr int kRegisters = HWY_ARCH_X86 && HWY_MAX_BYTES < 64 ? 16 : 32;

/// Larger butterflies spill. Float64 gets fewer, because each one costs compile time.
template <class T>
constexpr bool has_radix(int radix) {
  if (radix < 2 || radix == 11) return false;
  return radix <= 6 || radix == 8 || (sizeof(T) == 4 && (radix == 7 || kRegisters == 32));
}

template <int Count>
HWY_INLINE void prefetch(Prefetcher& prefetcher) {
  unroll<Count>([&](int) LAGWISE_INLINE_LAMBDA {
    LAGWISE_PREFETCH_TO_L2(reinterpret_cast<const void*>(prefetcher.address));
    prefetcher.address += prefetcher.step;
  });
}

template <class T>
HWY_INLINE Vec<T> gained(const T* from, Gain<T> gain) {
  return hn::Mul(hn::Mul(hn::LoadU(Tag<T>(), from), splat(gain.first)), splat(gain.second));
}

template <class T>
HWY_INLINE void stream_line(const T* from, Vec<T> gain, T* to) {
  unroll<kLine<T> / kLanes<T>>([&](int j) LAGWISE_INLINE_LAMBDA {
    const Index at = j * kLanes<T>;
    hn::Stream(hn::Mul(hn::LoadU(Tag<T>(), from + at), gain), Tag<T>(), to + at);
  });
}

/// Writes up to `lines` more lines, past the caches.
template <class T>
HWY_INLINE void advance(PendingStores<T>& pending, Index lines) {
  lines = std::min(lines, pending.lines);
  if (lines == 0) return;
  const Vec<T> gain = splat(pending.gain);
  const T* from = pending.from;
  T* to = pending.to;
  for (Index line = 0; line < lines; ++line, from += kLine<T>, to += kLine<T>) {
    stream_line(from, gain, to);
  }
  pending.from = from;
  pending.to = to;
  pending.lines -= lines;
}

/// Zeros go first and in whole vectors, so that the samples can overwrite their ragged ends.
template <class T>
HWY_INLINE void pad(const Window<T>& window, Index length, T* to) {
  constexpr Tag<T> d;
  constexpr Index kWidth = kLanes<T>;
  const Index begin = std::min(window.begin, length);
  const Index end = std::clamp(window.end, begin, length);
  const Vec<T> zero = hn::Zero(d);
  for (Index i = 0; i < begin; i += kWidth) hn::Store(zero, d, to + i);
  for (Index i = end / kWidth * kWidth; i < length; i += kWidth) hn::Store(zero, d, to + i);

  const T* from = window.samples;
  const Index count = end - begin;
  to += begin;
  if (count < kWidth) {
    for (Index i = 0; i < count; ++i) to[i] = from[i];
    return;
  }
  for (Index i = 0; i < count - kWidth; i += kWidth) hn::StoreU(hn::LoadU(d, from + i), d, to + i);
  hn::StoreU(hn::LoadU(d, from + count - kWidth), d, to + count - kWidth);
}

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
