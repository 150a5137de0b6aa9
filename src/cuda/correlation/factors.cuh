// Ways for a thread to keep its row of a table that is laid out [pair][row]. Each trades
// registers against loads or arithmetic.
#pragma once

#include "cuda/butterflies.cuh"

namespace lagwise::cuda {

template <int Count, class T>
LAGWISE_DEVICE Complex<T> factor_at(const ComplexPair<T>* pairs, int j, int stride = 1) {
  const ComplexPair<T> pair = pairs[j % pairs_for(Count) * stride];
  return j < pairs_for(Count) ? pair.first : pair.second;
}

template <class T, int Count>
LAGWISE_DEVICE void load_pairs(const ComplexPair<T>* from, Complex<T> (&to)[Count]) {
#pragma unroll
  for (int j = 0; j < Count / 2; ++j) {
    const ComplexPair<T> pair = from[j];
    to[2 * j] = pair.first;
    to[2 * j + 1] = pair.second;
  }
}

template <class T, int Count>
LAGWISE_DEVICE void store_pairs(const Complex<T> (&from)[Count], ComplexPair<T>* to) {
#pragma unroll
  for (int j = 0; j < Count / 2; ++j) to[j] = {from[2 * j], from[2 * j + 1]};
}

/// They stay in registers from one window to the next.
template <class T, int Count, int Rows>
struct HeldFactors {
  static constexpr int kSharedPairs = 1, kOne = 0;
  ComplexPair<T> pairs[pairs_for(Count)];

  LAGWISE_DEVICE void load(const ComplexPair<T>* row, ComplexPair<T>* /*shared*/ = nullptr) {
#pragma unroll
    for (int j = 0; j < pairs_for(Count); ++j) pairs[j] = row[j * Rows];
  }
  LAGWISE_DEVICE Complex<T> operator()(int j) const { return factor_at<Count>(pairs, j); }
};

/// They are read through the caches on every use.
template <class T, int Count, int Rows>
struct StreamedFactors {
  const ComplexPair<T>* pairs;

  LAGWISE_DEVICE void load(const ComplexPair<T>* row) { pairs = row; }
  LAGWISE_DEVICE Complex<T> operator()(int j) const {
    return factor_at<Count>(in_global_memory(pairs), j, Rows);
  }
};

/// w^(j - R/2) can stand in for the powers w^j, as the common factor cancels between a forward pass
/// and its inverse. Half of them are then the conjugates of the others, and R/4 pairs hold all.
template <int R, class T>
LAGWISE_DEVICE ComplexPair<T> centred_pair(const ComplexPair<T>* powers, int p, int stride = 1) {
  // These two are all that a first butterfly uses.
  return {factor_at<R>(powers, p + 1, stride),
          factor_at<R>(powers, p + 1 < R / 4 ? R / 2 - 1 - p : R / 2, stride)};
}

/// w^(j - R/2), given pair(p).
template <int R, class Pair>
LAGWISE_DEVICE auto centred_power(int j, Pair pair) -> decltype(pair(0).first) {
  const int power = j < R / 2 ? R / 2 - j : j - R / 2;
  if (power == 0) return {1, 0};
  const auto both = pair((power == R / 2 ? R / 4 : std::min(power, R / 2 - power)) - 1);
  const auto factor = power <= R / 4 ? both.first : both.second;
  return j < R / 2 ? conj(factor) : factor;
}

/// Centred powers in registers, but for `InShared` pairs that wait in shared memory.
template <class T, int R, int Rows, int Threads, int InShared>
struct CentredPowers {
  static constexpr int kSharedPairs = std::max(InShared * Threads, 1), kOne = R / 2;
  ComplexPair<T> held[R / 4];
  ComplexPair<T>* in_shared;

  LAGWISE_DEVICE void load(const ComplexPair<T>* row, ComplexPair<T>* shared) {
    in_shared = shared + threadIdx.x;
#pragma unroll
    for (int p = 0; p < R / 4; ++p) {
      (p < InShared ? in_shared[p * Threads] : held[p]) = centred_pair<R>(row, p, Rows);
    }
  }
  LAGWISE_DEVICE Complex<T> operator()(int j) const {
    return centred_power<R>(j,
                            [&](int p) { return p < InShared ? in_shared[p * Threads] : held[p]; });
  }
};

/// Powers w^j rebuilt on use as w^(j - j % 4) w^(j % 4), where there is no room for them all.
template <class T, int R, int Rows, int Threads>
struct RebuiltPowers {
  static constexpr int kSharedPairs = (R / 8 - 1) * Threads, kOne = 0;
  Complex<T> fine[3];
  Complex<T> halfway;
  const ComplexPair<T>* coarse;

  LAGWISE_DEVICE void load(const ComplexPair<T>* row, ComplexPair<T>* shared) {
    shared += threadIdx.x;
#pragma unroll
    for (int j = 1; j < 4; ++j) fine[j - 1] = row[j * Rows].first;
    halfway = row[0].second;
    for (int j = 1; j < R / 8; ++j) shared[(j - 1) * Threads] = row[4 * j * Rows];
    coarse = shared;
  }
  LAGWISE_DEVICE Complex<T> operator()(int j) const {
    if (j < 4) return j == 0 ? Complex<T>{1, 0} : fine[j - 1];
    Complex<T> base = halfway;
    if (j % (R / 2) >= 4) {
      const ComplexPair<T> pair = coarse[(j % (R / 2) / 4 - 1) * Threads];
      base = j < R / 2 ? pair.first : pair.second;
    }
    return j % 4 == 0 ? base : times(base, fine[j % 4 - 1]);
  }
};

}  // namespace lagwise::cuda
