// Small DFTs held in registers, one in each lane. Compiled for each target.
#include <numeric>

#include "cpu/highway.hpp"

#if defined(LAGWISE_CPU_BUTTERFLIES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAGWISE_CPU_BUTTERFLIES_INL
#undef LAGWISE_CPU_BUTTERFLIES_INL
#else
#define LAGWISE_CPU_BUTTERFLIES_INL
#endif

#include "cpu/complex_vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {

/// a exp(2 pi i K / N). The last multiplication fuses with the butterfly that follows.
template <int K, int N, class T>
HWY_INLINE Cx<T> rotated(Cx<T> a) {
  constexpr int k = (K % N + N) % N;
  constexpr double cos = detail::cos_turns(k, N);
  constexpr double sin = detail::sin_turns(k, N);
  if constexpr (k == 0) {
    return a;
  } else if constexpr (cos == 0) {
    // g++ fuses a product with -1, but keeps a negation as an instruction of its own.
    return {hn::Mul(splat<T>(-sin), a.im), hn::Mul(splat<T>(sin), a.re)};
  } else if constexpr (sin == 0) {
    return scaled(a, splat<T>(cos));
  } else {
    return scaled(plus_ik(a, splat<T>(sin / cos), a), splat<T>(cos));
  }
}

/// Splits `radix` as first x rest, coprime if possible. A prime gives itself.
constexpr int first_factor(int radix) {
  int prime = 2;
  while (radix % prime != 0) ++prime;
  int power = 1;
  while (radix % (power * prime) == 0) power *= prime;
  if (power < radix) return power;
  return radix % 4 == 0 ? 4 : prime;
}

/// Where output i of the p-point DFTs and output j of the q-point DFTs meet.
constexpr int output_index(int i, int p, int j, int q) {
  if (std::gcd(p, q) > 1) return i + j * p;
  while (i % q != j) i += p;
  return i;
}

template <class T, int R, int Sign, class Get, class Put>
HWY_INLINE void dft(Get get, Put put);

template <class T, int R, int Sign, class Get, class Put>
HWY_INLINE void odd_prime_dft(Get get, Put put) {
  constexpr int kPairs = R / 2;
  Cx<T> sums[kPairs];
  Cx<T> differences[kPairs];
  const Cx<T> first = get(Int<0>());
  Cx<T> total = first;
  unroll<kPairs>([&]<int J>(Int<J>) LAGWISE_INLINE_LAMBDA {
    const Cx<T> a = get(Int<J + 1>());
    const Cx<T> b = get(Int<R - 1 - J>());
    sums[J] = a + b;
    differences[J] = a - b;
    total = total + sums[J];
  });
  put(Int<0>(), total);
  unroll<kPairs>([&]<int K>(Int<K>) LAGWISE_INLINE_LAMBDA {
    // The first sine is taken out of the odd part, and rides on the last addition.
    constexpr double first_sin = detail::sin_turns(K + 1, R);
    Cx<T> even = first;
    Cx<T> odd = differences[0];
    unroll<kPairs>([&]<int J>(Int<J>) LAGWISE_INLINE_LAMBDA {
      constexpr double cos = detail::cos_turns((J + 1) * (K + 1), R);
      constexpr double sin = detail::sin_turns((J + 1) * (K + 1), R);
      even = plus_k(even, splat<T>(cos), sums[J]);
      if constexpr (J > 0) odd = plus_k(odd, splat<T>(sin / first_sin), differences[J]);
    });
    put(Int<K + 1>(), plus_ik(even, splat<T>(Sign * first_sin), odd));
    put(Int<R - 1 - K>(), minus_ik(even, splat<T>(Sign * first_sin), odd));
  });
}

/// Good-Thomas, which needs no twiddles, if P and Q are coprime, and otherwise Cooley-Tukey.
template <class T, int P, int Q, int Sign, class Get, class Put>
HWY_INLINE void composite_dft(Get get, Put put) {
  constexpr bool kCoprime = std::gcd(P, Q) == 1;
  Cx<T> middle[P][Q];
  unroll<Q>([&]<int J>(Int<J>) LAGWISE_INLINE_LAMBDA {
    dft<T, P, Sign>(
        [&]<int I>(Int<I>) LAGWISE_INLINE_LAMBDA {
          return get(Int<(I * Q + J * (kCoprime ? P : 1)) % (P * Q)>());
        },
        [&](int i, Cx<T> value) LAGWISE_INLINE_LAMBDA { middle[i][J] = value; });
  });
  unroll<P>([&]<int I>(Int<I>) LAGWISE_INLINE_LAMBDA {
    dft<T, Q, Sign>(
        [&]<int J>(Int<J>) LAGWISE_INLINE_LAMBDA {
          return rotated<(kCoprime ? 0 : Sign * I * J), P * Q>(middle[I][J]);
        },
        [&]<int J>(Int<J>, Cx<T> value)
            LAGWISE_INLINE_LAMBDA { put(Int<output_index(I, P, J, Q)>(), value); });
  });
}

/// put(k, sum over j of get(j) exp(Sign 2 pi i j k / R)), with j and k passed as Int<>.
///
/// Gets are as late and puts as early as they can be, which keeps few registers live. Every get
/// comes before the first put, so it works in place.
template <class T, int R, int Sign, class Get, class Put>
HWY_INLINE void dft(Get get, Put put) {
  if constexpr (R == 1) {
    put(Int<0>(), get(Int<0>()));
  } else if constexpr (R == 2) {
    const Cx<T> a = get(Int<0>());
    const Cx<T> b = get(Int<1>());
    put(Int<0>(), a + b);
    put(Int<1>(), a - b);
  } else if constexpr (R == 4) {
    const Cx<T> x0 = get(Int<0>());
    const Cx<T> x2 = get(Int<2>());
    const Cx<T> even_sum = x0 + x2;
    const Cx<T> even_difference = x0 - x2;
    const Cx<T> x1 = get(Int<1>());
    const Cx<T> x3 = get(Int<3>());
    const Cx<T> odd_sum = x1 + x3;
    const Cx<T> odd_difference = x1 - x3;
    put(Int<0>(), even_sum + odd_sum);
    put(Int<2>(), even_sum - odd_sum);
    put(Int<2 - Sign>(), plus_i(even_difference, odd_difference));
    put(Int<2 + Sign>(), minus_i(even_difference, odd_difference));
  } else if constexpr (first_factor(R) == R) {
    odd_prime_dft<T, R, Sign>(get, put);
  } else {
    composite_dft<T, first_factor(R), R / first_factor(R), Sign>(get, put);
  }
}

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
