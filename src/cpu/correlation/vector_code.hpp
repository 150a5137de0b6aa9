// The vector routines of one instruction set, as plain function pointers. Everything that plans
// or schedules is ordinary C++, compiled once.
#pragma once

#include <array>
#include <cstdint>

#include "cpu/aligned_buffer.hpp"
#include "cpu/instruction_set.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::cpu {

inline constexpr int kLargestRadix = 12;
/// Rounding errors can all point one way, so no plain sum is longer than this.
inline constexpr int kLongestPlainSum = 8;

template <class T>
inline constexpr Index kLine = kCacheLineBytes / sizeof(T);

/// A window whose points [begin, end) are `samples[0]` and on, and whose other points are zero.
template <class T>
struct Window {
  const T* samples = nullptr;
  Index begin = 0;
  Index end = 0;

  bool operator==(const Window&) const = default;
};

/// A factor that may be outside the range of T, as two that are inside.
template <class T>
struct Gain {
  T first = 1;
  T second = 1;
};

/// Walks over the next input while this one is computed. Inner loops issue a fixed number of
/// prefetches, and `step` is chosen so that they just cover it: no branches and no bursts.
struct Prefetcher {
  std::uintptr_t address = 0;
  std::uintptr_t step = 0;
};

/// The previous result on its way to memory, a few whole cache lines at a time.
template <class T>
struct PendingStores {
  const T* from = nullptr;
  T* to = nullptr;
  Index lines = 0;
  Index lines_per_leaf = 0;
  T gain = 1;
  T* end = nullptr;  // of the result, up to a line after the last whole one
  /// Where one result ends and the next starts, the two make a whole line, which then need not be
  /// read from memory. It waits here until the next result: a load across two recent stores stalls.
  T* seam_to = nullptr;
  Index seam_start = 0;
  alignas(kCacheLineBytes) T seam[2 * kLine<T>] = {};
};

/// Memory traffic that hides behind arithmetic.
template <class T>
struct Background {
  Prefetcher prefetcher;
  PendingStores<T> pending;
};

/// What changes from one window to the next.
template <class T>
struct PassOperands {
  Window<T> window;
  const T* spectrum;
  T* work;
  T* result;
  Background<T>& background;
  /// For the inverse leaves alone: the forward transform that `spectrum` multiplies.
  const T* transformed = nullptr;
};

/// One term of a sum of spectra.
template <class T>
struct Product {
  const T* transformed;
  const T* spectrum;
  T weight = 1;
};

/// One pass over part of the work area. A transform is a list of these.
template <class T>
struct Pass {
  using Function = void (*)(const Pass&, const PassOperands<T>&);

  Function run = nullptr;
  Index data = 0;            // offset in the work area; the spectrum has the same layout
  Index length = 0;          // points in each leg of a butterfly
  Index blocks = 1;          // consecutive sub-transforms
  Index spare = 0;           // offset of the first pass's edge vectors, or of a fold's real rows
  const T* table = nullptr;  // twiddles; for the first pass, a row of zeros
};

template <class T>
struct PassPair {
  typename Pass<T>::Function forward = nullptr;
  typename Pass<T>::Function inverse = nullptr;
};

/// Between the caller's real samples and complex blocks. Tables are indexed by radix, and are null
/// where this instruction set has too few registers for it.
template <class T>
struct OuterPasses {
  std::array<PassPair<T>, kLargestRadix + 1> right_angle;
  /// The inverse, when only the first half of its outputs is wanted.
  std::array<typename Pass<T>::Function, kLargestRadix + 1> first_half;
  PassPair<T> fold_16_to_the_end, fold_8_to_the_end;
  /// These two go together: the second folds what the first leaves.
  PassPair<T> fold_16, fold_the_rest;
};

template <class T>
struct InnerPasses {
  std::array<PassPair<T>, kLargestRadix + 1> middle;
  typename Pass<T>::Function leaves;
  /// The same bits, for a short transform whose tables are near at hand.
  typename Pass<T>::Function short_leaves;
  /// The leaves in two halves. The product belongs to the second.
  PassPair<T> half_leaves;
  /// sums = the sum of at most kLongestPlainSum terms of `size` elements. Indexed by whether the
  /// spectra are conjugated.
  std::array<void (*)(const Product<T>* terms, Index count, Index size, T* sums), 2> sum_products;
};

template <class T>
struct RowRoutines {
  int lanes;
  /// The window's first `length` points, a multiple of `lanes`.
  void (*pad)(const Window<T>& window, Index length, T* to);
  /// to = from x gain. The two may be the same.
  void (*scale)(const T* from, Index count, Gain<T> gain, T* to);
  /// Starts to store at least a line of values to `to`, and finishes the result before them.
  void (*stream)(const T* from, Index count, T gain, T* to, PendingStores<T>& pending);
  void (*finish)(PendingStores<T>& pending);
  /// Makes this thread's streamed lines visible to other threads.
  void (*fence)();
  /// The largest absolute value. NaN is passed over.
  T (*peak)(const T* values, Index count);
  /// Adds weight x terms to sums, and carries the rounding error in `errors`. Rounds count up to
  /// `lanes`.
  void (*accumulate)(const T* terms, T weight, Index count, T* sums, T* errors);
  /// Its rounding error does not grow with `count`.
  T (*dot)(const T* a, const T* b, Index count);
  /// result[k] = sum over j of taps[j] samples[k + j], with `lags` rounded up to `lanes`.
  void (*slide)(const T* samples, const T* taps, Index tap_count, Index lags, T* result,
                Background<T>& background);
};

template <class T>
struct VectorCode {
  OuterPasses<T> outer;
  InnerPasses<T> inner;
  RowRoutines<T> rows;
};

template <class T>
OuterPasses<T> outer_passes(InstructionSet set);
template <class T>
InnerPasses<T> inner_passes(InstructionSet set);
template <class T>
RowRoutines<T> row_routines(InstructionSet set);

/// Prefetches for each butterfly and for each leaf, in rough proportion to their run time.
constexpr int butterfly_prefetches(int radix, int vector_bytes) {
  return (radix * vector_bytes + 255) / 256;
}
constexpr int leaf_prefetches(int vector_bytes) { return (6 * vector_bytes + 63) / 64; }

/// The right-angle pass splits a residue modulo z^(radix L) - i into residues modulo
/// z^L - exp(2 pi i (root + 4k) / (4 radix)). With this root an odd radix has only powers of i for
/// twiddles, so its twist costs nothing.
constexpr int right_angle_root(int radix) {
  while (radix % 2 == 0) radix /= 2;
  return radix * (radix % 4);
}

}  // namespace lagwise::cpu
