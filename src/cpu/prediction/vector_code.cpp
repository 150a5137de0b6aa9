#include "cpu/prediction/vector_code.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/prediction/vector_code.cpp"
#include <hwy/foreach_target.h>

#include "cpu/complex_vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

// With four terms and a vector of samples, these sums fill 16 registers.
constexpr int kMostVectors = 10;

// Terms that are a vector's width apart meet the same vectors of b, one sum further on. So taking
// `Terms` of them at once loads each vector once for up to that many products.
template <int Terms, class Real, int... V>
HWY_INLINE void add_terms(const Real* a, const Real* b, Vec<Real>* sums,
                          std::integer_sequence<int, V...>) {
  constexpr int kVectors = sizeof...(V) + 1 - Terms;
  Vec<Real> terms[Terms];
  HWY_UNROLL(4)
  for (int q = 0; q < Terms; ++q) terms[q] = splat(a[q * kLanes<Real>]);
  const auto use_vector = [&](int v) LAGWISE_INLINE_LAMBDA {
    const Vec<Real> samples = in_register(hn::LoadU(Tag<Real>(), b + v * kLanes<Real>));
    HWY_UNROLL(4)
    for (int q = 0; q < Terms; ++q) {
      if (v - q >= 0 && v - q < kVectors) sums[v - q] = hn::MulAdd(terms[q], samples, sums[v - q]);
    }
  };
  (use_vector(V), ...);
}

template <int Vectors, class Real>
void slide_vectors(const Real* a, Index terms, const Real* b, Real* results) {
  constexpr int kWidth = kLanes<Real>;
  Vec<Real> sums[Vectors];
  HWY_UNROLL(10)
  for (int v = 0; v < Vectors; ++v) sums[v] = hn::Zero(Tag<Real>());
  Index done = 0;
  const auto take = [&]<int Terms>(Int<Terms>) LAGWISE_INLINE_LAMBDA {
    for (; terms - done > (Terms - 1) * kWidth; done += Terms * kWidth) {
      for (Index j = done; j < std::min(done + kWidth, terms); ++j) {
        add_terms<Terms>(a + j, b + j, sums,
                         std::make_integer_sequence<int, Vectors + Terms - 1>());
      }
    }
  };
  take(Int<4>());
  take(Int<2>());
  take(Int<1>());
  HWY_UNROLL(10)
  for (int v = 0; v < Vectors; ++v) hn::StoreU(sums[v], Tag<Real>(), results + v * kWidth);
}

template <class Real, int... V>
constexpr auto sliders(std::integer_sequence<int, V...>) {
  return std::array{slide_vectors<V + 1, Real>...};
}

template <class Real>
Real dot(const Real* a, const Real* b, Index terms) {
  const Tag<Real> d;
  Vec<Real> even = hn::Zero(d);
  Vec<Real> odd = hn::Zero(d);
  for (Index j = 0; j < terms; j += 2 * kLanes<Real>) {
    even = hn::MulAdd(hn::LoadU(d, a + j), hn::LoadU(d, b + j), even);
    odd = hn::MulAdd(hn::LoadU(d, a + j + kLanes<Real>), hn::LoadU(d, b + j + kLanes<Real>), odd);
  }
  return hn::GetLane(hn::SumOfLanes(d, hn::Add(even, odd)));
}

template <class Real>
void slide(const Real* a, Index terms, const Real* b, Index lags, Real* sums) {
  static constexpr auto kSliders = sliders<Real>(std::make_integer_sequence<int, kMostVectors>());
  // Lag 0 and a round number of others are usual, and one lag is not worth a vector of its own.
  if (lags % kLanes<Real> == 1) {
    *sums++ = dot(a, b++, terms);
    --lags;
  }
  Index vectors = detail::divide_up(lags, kLanes<Real>);
  while (vectors > 0) {
    const bool splits_rest = vectors > kMostVectors && vectors < 2 * kMostVectors;
    const Index now = splits_rest ? vectors / 2 : std::min<Index>(vectors, kMostVectors);
    kSliders[now - 1](a, terms, b, sums);
    b += now * kLanes<Real>;
    sums += now * kLanes<Real>;
    vectors -= now;
  }
}

// Without their signs, floats are in the order of their bits, with infinity and NaN on top.
template <class Real>
Real peak(const Real* values, Index count) {
  using Bits = hwy::MakeSigned<Real>;
  const Tag<Bits> bits;
  auto largest = hn::Zero(bits);
  Index i = 0;
  for (; i + kLanes<Real> <= count; i += kLanes<Real>) {
    largest = hn::Max(largest, hn::BitCast(bits, hn::Abs(hn::LoadU(Tag<Real>(), values + i))));
  }
  Bits result = hn::GetLane(hn::MaxOfLanes(bits, largest));
  for (; i < count; ++i) result = std::max(result, std::bit_cast<Bits>(std::abs(values[i])));
  return std::bit_cast<Real>(result);
}

template <class From, class To>
void scale(const From* from, Index count, double factor, To* to) {
  using Wide = std::common_type_t<From, To>;
  const hn::Rebind<From, Tag<Wide>> source;
  const hn::Rebind<To, Tag<Wide>> target;
  const auto wide_factor = static_cast<Wide>(factor);
  Index i = 0;
  for (; i + kLanes<Wide> <= count; i += kLanes<Wide>) {
    const auto values = hn::LoadU(source, from + i);
    if constexpr (sizeof(From) < sizeof(To)) {
      hn::StoreU(hn::Mul(hn::PromoteTo(target, values), splat(wide_factor)), target, to + i);
    } else if constexpr (sizeof(From) > sizeof(To)) {
      hn::StoreU(hn::DemoteTo(target, hn::Mul(values, splat(wide_factor))), target, to + i);
    } else {
      hn::StoreU(hn::Mul(values, splat(wide_factor)), target, to + i);
    }
  }
  for (; i < count; ++i) to[i] = static_cast<To>(from[i] * wide_factor);
}

template <class Real>
void add_scaled(const Real* base, Real factor, const Real* values, Index count, Real* to) {
  const Tag<Real> d;
  Index i = 0;
  for (; i + kLanes<Real> <= count; i += kLanes<Real>) {
    hn::StoreU(hn::MulAdd(splat(factor), hn::LoadU(d, values + i), hn::LoadU(d, base + i)), d,
               to + i);
  }
  for (; i < count; ++i) to[i] = base[i] + factor * values[i];
}

bool solve(const detail::Levinson& system, double error, double floor) {
  const Tag<double> d;
  const auto [forward, backward, solution, unknowns, gap] = system;
  backward[0] = 1;
  for (Index m = 0; m < unknowns; ++m) {
    if (!(error > floor)) return false;
    const double k = -forward[m] / error;
    const Vec<double> mu = splat(-solution[m] / error);
    error += k * forward[m];
    forward[m] = solution[m] = 0;
    for (Index j = (unknowns - 1) / kLanes<double> * kLanes<double>; j >= 0; j -= kLanes<double>) {
      const Vec<double> f = hn::Load(d, forward + j);
      const Vec<double> b = hn::LoadU(d, backward + j);
      if (gap > 1) hn::Store(hn::MulAdd(mu, b, hn::Load(d, solution + j)), d, solution + j);
      hn::Store(hn::MulAdd(splat(k), b, f), d, forward + j);
      hn::Store(hn::MulAdd(splat(k), f, b), d, backward + j + 1);
    }
    backward[0] = k;
  }
  return true;
}

template <class Real>
prediction::Routines<Real> prediction_routines() {
  return {slide<Real>,         peak<Real>,       scale<float, Real>,
          scale<double, Real>, add_scaled<Real>, solve};
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu::prediction {

template <class Real>
Routines<Real> Routines<Real>::of(InstructionSet set) {
  return LAGWISE_FOR_INSTRUCTION_SET(set, prediction_routines<Real>)();
}

template struct Routines<float>;
template struct Routines<double>;

}  // namespace lagwise::cpu::prediction
#endif
