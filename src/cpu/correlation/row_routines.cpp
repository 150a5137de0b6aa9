// Vector loops along one row: the direct sums, and what surrounds a transform.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/correlation/row_routines.cpp"
#include <hwy/foreach_target.h>

#include <cmath>

#include "cpu/correlation/streaming-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

// How many elements come before `at` in its piece of `Size` aligned ones.
template <Index Size, class T>
Index misalignment(const T* at) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(at) / sizeof(T) % Size);
}

// A store that crosses a cache line costs more than such a load, so only the two ends do.
template <class T>
void scale(const T* from, Index count, Gain<T> gain, T* to) {
  constexpr Index kWidth = kLanes<T>;
  if (count < kWidth) {
    for (Index i = 0; i < count; ++i) to[i] = from[i] * gain.first * gain.second;
    return;
  }
  const Vec<T> first = gained(from, gain);
  const Vec<T> last = gained(from + count - kWidth, gain);
  for (Index i = kWidth - misalignment<kWidth>(to); i < count - kWidth; i += kWidth) {
    hn::StoreU(gained(from + i, gain), Tag<T>(), to + i);
  }
  hn::StoreU(first, Tag<T>(), to);
  hn::StoreU(last, Tag<T>(), to + count - kWidth);
}

template <class T>
HWY_INLINE void finish_whole_lines(PendingStores<T>& pending) {
  if (pending.seam_to) stream_line(pending.seam + pending.seam_start, splat<T>(1), pending.seam_to);
  pending.seam_to = nullptr;
  advance(pending, pending.lines);
}

template <class T>
void finish(PendingStores<T>& pending) {
  finish_whole_lines(pending);
  scale<T>(pending.from, pending.end - pending.to, {pending.gain}, pending.to);
  pending.to = pending.end = nullptr;
}

template <class T>
void stream(const T* from, Index count, T gain, T* to, PendingStores<T>& pending) {
  const Index head = (kLine<T> - misalignment<kLine<T>>(to)) % kLine<T>;
  if (pending.end == to && head > 0) {
    finish_whole_lines(pending);
    constexpr Tag<T> d;
    const T* last_line = pending.from - head;  // ends where the previous result does
    for (Index i = 0; i < kLine<T>; i += kLanes<T>) {
      hn::Store(hn::Mul(hn::LoadU(d, last_line + i), splat(pending.gain)), d, pending.seam + i);
      hn::Store(hn::Mul(hn::LoadU(d, from + i), splat(gain)), d, pending.seam + kLine<T> + i);
    }
    pending.seam_to = pending.to;
    pending.seam_start = head;
  } else {
    finish(pending);
    scale<T>(from, head, {gain}, to);
  }
  pending.from = from + head;
  pending.to = to + head;
  pending.end = to + count;
  pending.lines = (count - head) / kLine<T>;
  pending.gain = gain;
}

void fence() { hwy::FlushStream(); }

template <class T>
T peak(const T* values, Index count) {
  constexpr Tag<T> d;
  Vec<T> peaks = hn::Zero(d);
  Index i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    peaks = hn::Max(hn::Abs(hn::LoadU(d, values + i)), peaks);  // x86 takes the second for NaN
  }
  T largest = hn::GetLane(hn::MaxOfLanes(d, peaks));
  for (; i < count; ++i) largest = std::max(largest, std::abs(values[i]));
  return largest;
}

template <class T>
void accumulate(const T* terms, T weight, Index count, T* sums, T* errors) {
  constexpr Tag<T> d;
  for (Index i = 0; i < count; i += kLanes<T>) {
    Vec<T> sum = hn::LoadU(d, sums + i);
    Vec<T> error = hn::LoadU(d, errors + i);
    add_compensated(hn::Mul(hn::LoadU(d, terms + i), splat(weight)), sum, error);
    hn::StoreU(sum, d, sums + i);
    hn::StoreU(error, d, errors + i);
  }
}

template <class T>
T dot(const T* a, const T* b, Index count) {
  constexpr Tag<T> d;
  constexpr Index kWidth = kLanes<T>;
  constexpr Index kChunk = 2 * kLongestPlainSum * kWidth;
  Vec<T> sum = hn::Zero(d);
  Vec<T> error = hn::Zero(d);
  Index i = 0;
  for (; i + kChunk <= count; i += kChunk) {
    Vec<T> parts[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    unroll<kChunk / kWidth>([&](int j) LAGWISE_INLINE_LAMBDA {
      const Index at = i + j * kWidth;
      parts[j % 4] = hn::MulAdd(hn::LoadU(d, a + at), hn::LoadU(d, b + at), parts[j % 4]);
    });
    add_compensated(hn::Add(hn::Add(parts[0], parts[1]), hn::Add(parts[2], parts[3])), sum, error);
  }
  for (; i + kWidth <= count; i += kWidth) {
    add_compensated(hn::Mul(hn::LoadU(d, a + i), hn::LoadU(d, b + i)), sum, error);
  }
  if (i < count) {
    HWY_ALIGN T products[kWidth] = {};
    for (Index j = 0; i + j < count; ++j) products[j] = a[i + j] * b[i + j];
    add_compensated(hn::Load(d, products), sum, error);
  }
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

template <int Vectors, class T>
HWY_INLINE void slide_vectors(const T* samples, const T* taps, Index tap_count, T* result) {
  constexpr Tag<T> d;
  for (Index first = 0; first < tap_count; first += kLongestPlainSum) {
    Vec<T> sums[Vectors];
    unroll<Vectors>([&](int v) LAGWISE_INLINE_LAMBDA { sums[v] = hn::Zero(d); });
    for (Index j = first; j < std::min(first + kLongestPlainSum, tap_count); ++j) {
      const Vec<T> tap = splat(taps[j]);
      unroll<Vectors>([&](int v) LAGWISE_INLINE_LAMBDA {
        sums[v] = hn::MulAdd(tap, hn::LoadU(d, samples + j + v * kLanes<T>), sums[v]);
      });
    }
    unroll<Vectors>([&](int v) LAGWISE_INLINE_LAMBDA {
      T* to = result + v * kLanes<T>;
      hn::StoreU(first == 0 ? sums[v] : hn::Add(sums[v], hn::LoadU(d, to)), d, to);
    });
  }
}

template <class T>
void slide(const T* samples, const T* taps, Index tap_count, Index lags, T* result,
           Background<T>& background) {
  constexpr int kVectors = 8;
  constexpr int kLines = kVectors * HWY_MAX_BYTES / kCacheLineBytes;
  Prefetcher prefetcher = background.prefetcher;
  Index k = 0;
  for (; k + (kVectors - 1) * kLanes<T> < lags; k += kVectors * kLanes<T>) {
    slide_vectors<kVectors>(samples + k, taps, tap_count, result + k);
    prefetch<kLines>(prefetcher);
    advance(background.pending, kLines);
  }
  for (; k < lags; k += kLanes<T>) slide_vectors<1>(samples + k, taps, tap_count, result + k);
  background.prefetcher = prefetcher;
}

template <class T>
RowRoutines<T> list_row_routines() {
  return {kLanes<T>, pad<T>,  scale<T>,      stream<T>, finish<T>,
          fence,     peak<T>, accumulate<T>, dot<T>,    slide<T>};
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {

template <class T>
RowRoutines<T> row_routines(InstructionSet set) {
  return LAGWISE_FOR_INSTRUCTION_SET(set, list_row_routines<T>)();
}

template RowRoutines<float> row_routines(InstructionSet);
template RowRoutines<double> row_routines(InstructionSet);

}  // namespace lagwise::cpu
#endif
