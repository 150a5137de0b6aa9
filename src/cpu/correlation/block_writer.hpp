// Takes finished lags from a worker's scratch memory to the caller's.
#pragma once

#include <algorithm>

#include "cpu/aligned_buffer.hpp"
#include "cpu/correlation/vector_code.hpp"
#include "cpu/highway.hpp"
#include "lagwise/view.hpp"

namespace lagwise::cpu {

/// Smaller results are left in the cache for whoever reads them next.
inline constexpr Index kStreamingBytes = 8 << 20;

template <class T>
inline constexpr Index kLine = kCacheLineBytes / sizeof(T);

template <class T>
View<T, 1> part_of(const View<T, 1>& row, Index begin, Index end) {
  return View<T, 1>::unchecked(&row[begin], {end - begin}, row.strides());
}

template <class T>
void fill_zeros(const View<T, 1>& row, Index begin, Index end) {
  if (begin >= end) return;
  if (row.stride(0) == 1) return void(std::fill_n(&row[begin], end - begin, T{0}));
  for (Index i = begin; i < end; ++i) row[i] = 0;
}

template <class T>
class BlockWriter {
 public:
  /// With `streaming`, results bypass the caches. They are all in memory when the writer is gone.
  BlockWriter(const RowRoutines<T>& code, bool streaming, Index lines_per_leaf)
      : code_(code), streaming_(streaming), lines_per_leaf_(lines_per_leaf) {
    // Prefetches are issued even with nothing to fetch, and an unmapped address makes them slow.
    background_.prefetcher.address = reinterpret_cast<std::uintptr_t>(this);
  }
  BlockWriter(const BlockWriter&) = delete;
  BlockWriter& operator=(const BlockWriter&) = delete;
  ~BlockWriter() {
    if (!streaming_) return;
    code_.finish(background_.drain);
    code_.fence();
  }

  Background<T>& background() { return background_; }

  /// A block's end lines are shared with other blocks, so they will be written through the cache.
  static void expect(const View<T, 1>& to) {
    LAGWISE_PREFETCH_TO_L2(&to[0]);
    LAGWISE_PREFETCH_TO_L2(&to[to.size() - 1]);
  }

  /// `block` is in use until the next call.
  void store(T* block, Gain<T> gain, const View<T, 1>& to) {
    const Index count = to.size();
    code_.finish(background_.drain);
    if (to.stride(0) != 1) {
      code_.scale(block, count, gain, block);
      for (Index i = 0; i < count; ++i) to[i] = block[i];
    } else if (!streaming_ || count < 16 * kLine<T>) {
      code_.scale(block, count, gain, to.data());
    } else {
      const Index head = -reinterpret_cast<std::uintptr_t>(to.data()) % kCacheLineBytes / sizeof(T);
      const Index lines = (count - head) / kLine<T>;
      const Index tail = head + lines * kLine<T>;
      code_.scale(block, head, gain, to.data());
      code_.scale(block + tail, count - tail, gain, to.data() + tail);
      background_.drain = {block + head, to.data() + head, lines, lines_per_leaf_, gain};
    }
  }

 private:
  const RowRoutines<T>& code_;
  bool streaming_;
  Index lines_per_leaf_;
  Background<T> background_;
};

}  // namespace lagwise::cpu
