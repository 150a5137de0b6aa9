// The radix passes. They only go forward: callers get the inverse by reordering.
#include "cpu/highway.hpp"

#include <cmath>
#include <iterator>

#include "cpu/aligned_buffer.hpp"
#include "cpu/fft/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fft/passes.cpp"
#include <hwy/foreach_target.h>

#include "cpu/butterflies-inl.hpp"
#include "cpu/fft/interleaved-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE void fetch_some(fft::Upcoming& range, Index bytes) {
  if (range.bytes <= 0) return;
  for (Index i = 0; i < bytes; i += kCacheLineBytes) LAGWISE_PREFETCH_TO_L2(range.next + i);
  range.next += bytes;
  range.bytes -= bytes;
}

/// Calls `butterfly(points, distance, twiddles)` for each one of the pass.
template <class T, class Butterfly>
HWY_INLINE void for_each_butterfly(const fft::Pass<T>& pass, int radix, T* buffer,
                                   fft::Prefetch& prefetch, Butterfly butterfly) {
  const Index distance = pass.butterflies * kCx<T>;
  const auto bytes = static_cast<Index>(std::ceil(prefetch.pace * radix)) * kCacheLineBytes;
  const std::complex<T>* first_twiddles = pass.twiddles.data();
  const T* end = buffer + pass.blocks * radix * distance;
  for (T* block = buffer; block != end; block += radix * distance) {
    const std::complex<T>* twiddles = first_twiddles;
    for (T* points = block; points != block + distance; points += kCx<T>) {
      fetch_some(prefetch.input, bytes);
      fetch_some(prefetch.output, bytes);
      butterfly(points, distance, twiddles);
      if (first_twiddles != nullptr) twiddles += radix - 1;
    }
  }
}

template <class T, int R, bool Last>
HWY_NOINLINE void unrolled_pass(const fft::Pass<T>& pass, T* buffer, fft::Prefetch& prefetch) {
  for_each_butterfly(
      pass, R, buffer, prefetch,
      [](T* points, Index any_distance, const std::complex<T>* twiddles) LAGWISE_INLINE_LAMBDA {
        const Index distance = Last ? kCx<T> : any_distance;
        dft<T, R, -1>([&](int j) LAGWISE_INLINE_LAMBDA { return load_cx(points + j * distance); },
                      [&](int k, Cx<T> value) LAGWISE_INLINE_LAMBDA {
                        if (!Last && k > 0) value = times(value, splat_cx(twiddles[k - 1]));
                        store_cx(value, points + k * distance);
                      });
      });
}

/// Outputs k and radix - k share their sums, and two values of k at once hide the latency.
template <class T>
HWY_INLINE void prime_butterfly(int radix, const std::complex<T>* roots, T* points, Index distance,
                                const std::complex<T>* twiddles) {
  const int pairs = radix / 2;
  Cx<T> sums[fft::kLargestRadix / 2];
  Cx<T> differences[fft::kLargestRadix / 2];
  const Cx<T> first = load_cx(points);
  Cx<T> total = first;
  for (int j = 0; j < pairs; ++j) {
    const Cx<T> a = load_cx(points + (j + 1) * distance);
    const Cx<T> b = load_cx(points + (radix - 1 - j) * distance);
    sums[j] = a + b;
    differences[j] = a - b;
    total = total + sums[j];
  }
  store_cx(total, points);
  const auto put = [&](int k, Cx<T> value) LAGWISE_INLINE_LAMBDA {
    if (twiddles != nullptr) value = times(value, splat_cx(twiddles[k - 1]));
    store_cx(value, points + k * distance);
  };
  for (int k = 1; k <= pairs; k += 2) {
    Cx<T> even[2] = {first, first};
    Cx<T> odd[2] = {splat_cx<T>(0), splat_cx<T>(0)};
    for (int j = 0; j < pairs; ++j, roots += 2) {
      unroll<2>([&](int i) LAGWISE_INLINE_LAMBDA {
        even[i] = plus_k(even[i], splat(roots[i].real()), sums[j]);
        odd[i] = plus_k(odd[i], splat(roots[i].imag()), differences[j]);
      });
    }
    unroll<2>([&](int i) LAGWISE_INLINE_LAMBDA {
      if (k + i > pairs) return;
      put(k + i, minus_i(even[i], odd[i]));
      put(radix - k - i, plus_i(even[i], odd[i]));
    });
  }
}

template <class T>
HWY_NOINLINE void prime_pass(const fft::Pass<T>& pass, T* buffer, fft::Prefetch& prefetch) {
  for_each_butterfly(
      pass, pass.radix, buffer, prefetch,
      [&](T* points, Index distance, const std::complex<T>* twiddles) LAGWISE_INLINE_LAMBDA {
        prime_butterfly(pass.radix, pass.roots.data(), points, distance, twiddles);
      });
}

template <class T>
void run_fft_pass(const fft::Pass<T>& pass, T* buffer, fft::Prefetch& prefetch) {
  if (!pass.roots.empty()) return prime_pass(pass, buffer, prefetch);
  unroll<std::size(fft::kUnrolledRadices)>([&]<int I>(Int<I>) LAGWISE_INLINE_LAMBDA {
    constexpr int kRadix = fft::kUnrolledRadices[I];
    if (pass.radix != kRadix) return;
    if (pass.butterflies == 1) return unrolled_pass<T, kRadix, true>(pass, buffer, prefetch);
    unrolled_pass<T, kRadix, false>(pass, buffer, prefetch);
  });
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu::fft {

template <class T>
PassKernels<T> pass_kernels(InstructionSet set) {
  return {LAGWISE_FOR_INSTRUCTION_SET(set, run_fft_pass<T>)};
}

template PassKernels<float> pass_kernels(InstructionSet);
template PassKernels<double> pass_kernels(InstructionSet);

}  // namespace lagwise::cpu::fft
#endif
