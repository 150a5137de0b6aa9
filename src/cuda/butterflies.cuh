// Small DFTs held in one thread's registers. Every index and angle is known when compiling, so a
// twiddled butterfly is six FMAs with immediate operands.
#pragma once

#include <type_traits>
#include <utility>

#include "core/compile_time.hpp"
#include "cuda/complex.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda {

using detail::cos_turns;
using detail::Int;
using detail::sin_turns;

/// Calls f(Int<0>), ..., f(Int<N - 1>).
template <int N, int I = 0, class F>
LAGWISE_DEVICE void repeat(F&& f) {
  if constexpr (I < N) {
    f(Int<I>{});
    repeat<N, I + 1>(f);
  }
}

template <class T>
LAGWISE_DEVICE Complex<T> conj(Complex<T> a) {
  return {a.re, -a.im};
}

template <class T>
LAGWISE_DEVICE Complex<T> times_i(Complex<T> a) {
  return {-a.im, a.re};
}

template <class T>
LAGWISE_DEVICE Complex<T> times(Complex<T> a, Complex<T> w) {
  return {fma(a.re, w.re, -a.im * w.im), fma(a.re, w.im, a.im * w.re)};
}

/// a * w + c
template <class T>
LAGWISE_DEVICE Complex<T> times_add(Complex<T> a, Complex<T> w, Complex<T> c) {
  return {fma(a.re, w.re, fma(-a.im, w.im, c.re)), fma(a.re, w.im, fma(a.im, w.re, c.im))};
}

/// s * a + c
template <class T>
LAGWISE_DEVICE Complex<T> scale_add(T s, Complex<T> a, Complex<T> c) {
  return {fma(s, a.re, c.re), fma(s, a.im, c.im)};
}

/// exp(2 pi i K / N) b = kScale * turn(b). Factoring out the larger of cosine and sine leaves two
/// FMAs, and the scale rides on the addition that follows.
template <int K, int N>
struct Rotation {
  static constexpr double kCos = cos_turns(K, N);
  static constexpr double kSin = sin_turns(K, N);
  static constexpr bool kByCos = kCos * kCos >= kSin * kSin;
  static constexpr double kScale = kByCos ? kCos : kSin;

  template <class T>
  static LAGWISE_DEVICE Complex<T> turn(Complex<T> b) {
    constexpr T kRatio = (kByCos ? kSin : kCos) / kScale;
    if constexpr (kRatio == 0) {
      return kByCos ? b : times_i(b);
    } else if constexpr (kByCos) {
      return scale_add(kRatio, times_i(b), b);
    } else {
      return scale_add(kRatio, b, times_i(b));
    }
  }
};

struct Unweighted {
  static constexpr bool kFirstIsOne = true;
};

/// Factors for the inputs of a DFT: `of(n)` belongs to input n. Merged into the first butterflies
/// they cost three instructions a point, not four.
template <bool FirstIsOne, class F>
struct Weights {
  static constexpr bool kFirstIsOne = FirstIsOne;
  F of;
};

template <class F>
LAGWISE_DEVICE Weights<false, F> any_weights(F of) {
  return {of};
}

/// Weights of which the first is 1.
template <class F>
LAGWISE_DEVICE Weights<true, F> twiddle_weights(F of) {
  return {of};
}

template <int N, class T, class W>
LAGWISE_DEVICE Complex<T> weighted(const Complex<T>* in, const W& weights) {
  if constexpr (std::is_same_v<W, Unweighted> || (N == 0 && W::kFirstIsOne)) {
    return in[N];
  } else {
    return times(in[N], weights.of(N));
  }
}

/// The DFT of odd length R, from the sums and differences of inputs n and R - n.
template <int R, int Sign, int Quarters, class T>
LAGWISE_DEVICE void odd_dft(const Complex<T>* in, Complex<T>* out) {
  constexpr int kHalf = R / 2;
  Complex<T> sums[kHalf + 1], differences[kHalf + 1];
  out[0] = in[0];
  repeat<kHalf + 1, 1>([&](auto input) {
    constexpr int n = decltype(input)::value;
    using Near = Rotation<Sign * Quarters * n, 4 * R>;
    using Far = Rotation<Sign * Quarters*(R - n), 4 * R>;
    constexpr T kRatio = Far::kScale / Near::kScale, kScale = Near::kScale;
    const Complex<T> near = Near::turn(in[n]), far = Far::turn(in[R - n]);
    sums[n] = scale_add(kRatio, far, near);
    differences[n] = scale_add(-kRatio, far, near);
    out[0] = scale_add(kScale, sums[n], out[0]);
  });
  repeat<kHalf + 1, 1>([&](auto output) {
    constexpr int k = decltype(output)::value;
    constexpr double kHeight = sin_turns(Sign * k, R) * Rotation<Sign * Quarters, 4 * R>::kScale;
    Complex<T> even = in[0], odd = differences[1];
    repeat<kHalf + 1, 1>([&](auto input) {
      constexpr int n = decltype(input)::value;
      constexpr double kScale = Rotation<Sign * Quarters * n, 4 * R>::kScale;
      constexpr T kCos = cos_turns(n * k, R) * kScale;
      constexpr T kSin = sin_turns(Sign * n * k, R) * kScale / kHeight;
      even = scale_add(kCos, sums[n], even);
      if constexpr (n > 1) odd = scale_add(kSin, differences[n], odd);
    });
    out[k] = scale_add(T(kHeight), times_i(odd), even);
    out[R - k] = scale_add(T(-kHeight), times_i(odd), even);
  });
}

/// out[k] = sum over n < R of in[m] weight(m) exp(Sign 2 pi i n (k + Quarters / 4) / R), where
/// m = First + n Stride.
template <int R, int Sign, int Quarters = 0, int Stride = 1, int First = 0, class T,
          class W = Unweighted>
LAGWISE_DEVICE void dft(const Complex<T>* in, Complex<T>* out, const W& weights = {}) {
  if constexpr (R % 2 == 1) {
    Complex<T> points[R];
    repeat<R>([&](auto input) {
      constexpr int n = decltype(input)::value;
      points[n] = weighted<First + n * Stride>(in, weights);
    });
    odd_dft<R, Sign, Quarters>(points, out);
  } else if constexpr (R == 2 && Quarters == 0 && !std::is_same_v<W, Unweighted>) {
    const Complex<T> a = weighted<First>(in, weights);
    out[0] = times_add(in[First + Stride], weights.of(First + Stride), a);
    out[1] = scale_add(T(2), a, {-out[0].re, -out[0].im});
  } else {
    Complex<T> even[R / 2], odd[R / 2];
    dft<R / 2, Sign, Quarters, 2 * Stride, First>(in, even, weights);
    dft<R / 2, Sign, Quarters, 2 * Stride, First + Stride>(in, odd, weights);
    repeat<R / 2>([&](auto output) {
      constexpr int k = decltype(output)::value;
      using Twiddle = Rotation<Sign * (4 * k + Quarters), 4 * R>;
      constexpr T kScale = Twiddle::kScale;
      const Complex<T> turned = Twiddle::turn(odd[k]);
      out[k] = scale_add(kScale, turned, even[k]);
      out[k + R / 2] = scale_add(-kScale, turned, even[k]);
    });
  }
}

/// The last inverse pass of a right-angle transform. Its last level is left for `at`, so outputs
/// that nobody wants cost nothing.
template <class T, int R>
class RealOutputs {
 public:
  template <class W>
  LAGWISE_DEVICE RealOutputs(const Complex<T>* in, const W& weights) {
    repeat<kTerms>([&](auto term) {
      constexpr int b = decltype(term)::value;
      dft<kPart, -1, 0, kTerms, b>(in, parts_[b], weights);
    });
  }

  /// The real part of the sum over k of in[k] weight(k) exp(-2 pi i J (k + 1/4) / R), for J < 2 R.
  template <int J>
  LAGWISE_DEVICE T at() const {
    T sum = T(-0.0);
    repeat<kTerms>([&](auto term) {
      constexpr int b = decltype(term)::value;
      constexpr T kCos = cos_turns(J * (4 * b + 1), 4 * R);
      constexpr T kSin = sin_turns(J * (4 * b + 1), 4 * R);
      if constexpr (kCos != 0) sum = fma(kCos, parts_[b][J % kPart].re, sum);
      if constexpr (kSin != 0) sum = fma(kSin, parts_[b][J % kPart].im, sum);
    });
    return sum;
  }

  /// Calls emit(j, output j) for each j with j * spacing < count, and for a few more.
  template <int Begin = 0, class Emit>
  LAGWISE_DEVICE void emit_below(int count, int spacing, Emit emit) const {
    if constexpr (Begin < 2 * R) {
      constexpr int kGroup = R < 8 ? 2 : R / 4;
      constexpr int kEnd = Begin + kGroup < 2 * R ? Begin + kGroup : 2 * R;
      if (Begin * spacing >= count) return;
      repeat<kEnd, Begin>([&](auto j) { emit(decltype(j)::value, at<decltype(j)::value>()); });
      emit_below<kEnd>(count, spacing, emit);
    }
  }

 private:
  static constexpr int kTerms = R % 2 == 0 ? 2 : 1;
  static constexpr int kPart = R / kTerms;

  Complex<T> parts_[kTerms][kPart];
};

}  // namespace lagwise::cuda
