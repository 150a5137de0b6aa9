// The radix passes of Fourier transforms and of image tiles, with a transform in each lane.
#include "cpu/highway.hpp"

#include <iterator>

#include "cpu/fft/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fft/passes.cpp"
#include <hwy/foreach_target.h>

#include "cpu/butterflies-inl.hpp"
#include "cpu/correlation/streaming-inl.hpp"
#include "cpu/fft/interleaved-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

using fft::Twiddles;

/// Calls `butterfly(points, leg, twiddles)` for each one of the pass.
template <class T, class Butterfly>
HWY_INLINE void for_each_butterfly(const fft::Pass<T>& pass, int radix, T* buffer, Walk& walk,
                                   Butterfly butterfly) {
  // Copies, which the stores cannot alias.
  const auto outer = pass.outer, inner = pass.inner;
  const Index leg = pass.leg;
  const std::complex<T>* table = pass.twiddles.data();
  for (Index i = 0; i < outer.count; ++i) {
    T* points = buffer + i * outer.data_step;
    const std::complex<T>* twiddles = table + i * outer.twiddle_step;
    for (Index left = inner.count; left > 0; --left) {
      butterfly(points, leg, twiddles);
      points += inner.data_step;
      twiddles += inner.twiddle_step;
      walk.advance(walk_steps(radix, HWY_MAX_BYTES));
    }
  }
}

template <class T, int R, Twiddles When>
void unrolled_pass(const fft::Pass<T>& pass, T* buffer, Walk& walk) {
  for_each_butterfly(
      pass, R, buffer, walk,
      [](T* points, Index any_leg, const std::complex<T>* twiddles) LAGWISE_INLINE_LAMBDA {
        const Index leg = When == Twiddles::none ? kCx<T> : any_leg;
        dft<T, R, When == Twiddles::first ? 1 : -1>(
            [&](int j) LAGWISE_INLINE_LAMBDA {
              const Cx<T> value = load_cx(points + j * leg);
              return When == Twiddles::first && j > 0 ? times(value, splat_cx(twiddles[j - 1]))
                                                      : value;
            },
            [&](int k, Cx<T> value) LAGWISE_INLINE_LAMBDA {
              if (When == Twiddles::last && k > 0)
                value = times<true>(value, splat_cx(twiddles[k - 1]));
              store_cx(value, points + k * leg);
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
    if (twiddles != nullptr) value = times<true>(value, splat_cx(twiddles[k - 1]));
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
void prime_pass(const fft::Pass<T>& pass, T* buffer, Walk& walk) {
  for_each_butterfly(pass, pass.radix, buffer, walk,
                     [&](T* points, Index leg, const std::complex<T>* twiddles)
                         LAGWISE_INLINE_LAMBDA {
                           prime_butterfly(pass.radix, pass.roots.data(), points, leg,
                                           leg == kCx<T> ? nullptr : twiddles);
                         });
}

template <class T>
typename fft::Pass<T>::Sweep sweep_for(int radix, Twiddles when) {
  typename fft::Pass<T>::Sweep sweep = when == Twiddles::first ? nullptr : prime_pass<T>;
  unroll<std::size(fft::kUnrolledRadices)>([&]<int I>(Int<I>) LAGWISE_INLINE_LAMBDA {
    constexpr int kRadix = fft::kUnrolledRadices[I];
    if (radix != kRadix) return;
    if (when == Twiddles::last) sweep = unrolled_pass<T, kRadix, Twiddles::last>;
    if (when == Twiddles::none) sweep = unrolled_pass<T, kRadix, Twiddles::none>;
    if constexpr (has_radix<T>(kRadix)) {
      if (when == Twiddles::first) sweep = unrolled_pass<T, kRadix, Twiddles::first>;
    }
  });
  return sweep;
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu::fft {

template <class T>
PassKernels<T> pass_kernels(InstructionSet set) {
  return {LAGWISE_FOR_INSTRUCTION_SET(set, sweep_for<T>)};
}

template PassKernels<float> pass_kernels(InstructionSet);
template PassKernels<double> pass_kernels(InstructionSet);

}  // namespace lagwise::cpu::fft
#endif
