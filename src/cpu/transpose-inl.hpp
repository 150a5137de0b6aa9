// Moves between the lanes of four vectors. Each is its own inverse. Compiled for each target.
#include "cpu/highway.hpp"

#if defined(LAGWISE_CPU_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAGWISE_CPU_TRANSPOSE_INL
#undef LAGWISE_CPU_TRANSPOSE_INL
#else
#define LAGWISE_CPU_TRANSPOSE_INL
#endif

#include "cpu/complex_vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {

inline constexpr int kBlocksPerVector = HWY_MAX_BYTES / 16;

/// Transposes 128-bit blocks: 4 x 4 of them, or 2 x 2 in (a, b) and in (c, e).
template <class V>
HWY_INLINE void transpose_blocks([[maybe_unused]] V& a, [[maybe_unused]] V& b,
                                 [[maybe_unused]] V& c, [[maybe_unused]] V& e) {
#if HWY_MAX_BYTES == 32
  const auto swap_halves = [](V& p, V& q) LAGWISE_INLINE_LAMBDA {
    const V lower = hn::ConcatLowerLower(hn::DFromV<V>(), q, p);
    q = hn::ConcatUpperUpper(hn::DFromV<V>(), q, p);
    p = lower;
  };
  swap_halves(a, b);
  swap_halves(c, e);
#elif HWY_MAX_BYTES == 64
  // One instruction for each vector and level, for which Highway 1.0 has no name.
  const auto unzip = [](V& p, V& q) LAGWISE_INLINE_LAMBDA {
    const __m512 low = hn::BitCast(Tag<float>(), p).raw;
    const __m512 high = hn::BitCast(Tag<float>(), q).raw;
    p = hn::BitCast(hn::DFromV<V>(), Vec<float>{_mm512_shuffle_f32x4(low, high, 0x88)});
    q = hn::BitCast(hn::DFromV<V>(), Vec<float>{_mm512_shuffle_f32x4(low, high, 0xDD)});
  };
  unzip(a, b);
  unzip(c, e);
  unzip(a, c);
  unzip(b, e);
#endif
}

/// Transposes inside every 128-bit block: 4 x 4 floats, or 2 x 2 doubles in (a, b) and in (c, e).
template <class V>
HWY_INLINE void transpose_within_blocks(V& a, V& b, V& c, V& e) {
  const auto zip = [](V& p, V& q) LAGWISE_INLINE_LAMBDA {
    const V lower = hn::InterleaveLower(hn::DFromV<V>(), p, q);
    q = hn::InterleaveUpper(hn::DFromV<V>(), p, q);
    p = lower;
  };
  if constexpr (sizeof(hn::TFromD<hn::DFromV<V>>) == 4) {
    zip(a, c);
    zip(b, e);
  }
  zip(a, b);
  zip(c, e);
}

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
