// Takes finished lags from a worker's scratch memory to the caller's.
#pragma once

#include <algorithm>
#include <cmath>

#include "cpu/correlation/vector_code.hpp"
#include "cpu/highway.hpp"
#include "lagwise/view.hpp"

namespace lagwise::cpu {

/// Smaller results are left in the cache for whoever reads them next.
inline constexpr Index kStreamingBytes = 8 << 20;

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
      : code_(code), streaming_(streaming) {
    background_.pending.lines_per_leaf = lines_per_leaf;
    // Prefetches are issued even with nothing to fetch, and an unmapped address makes them slow.
    background_.prefetcher.address = reinterpret_cast<std::uintptr_t>(this);
  }
  BlockWriter(const BlockWriter&) = delete;
  BlockWriter& operator=(const BlockWriter&) = delete;
  ~BlockWriter() {
    if (!streaming_) return;
    code_.finish(background_.pending);
    code_.fence();
  }

  Background<T>& background() { return background_; }

  /// Prefetches the lines of the next block that will be written through the cache.
  void expect(const View<T, 1>& to) const {
    if (streaming_ && to.stride(0) == 1 && !streams(to)) {
      for (Index i = kLine<T>; i < to.size(); i += kLine<T>) LAGWISE_PREFETCH_TO_L2(&to[i]);
    } else if (to.data() == background_.pending.end) {
      return;
    }
    LAGWISE_PREFETCH_TO_L2(&to[0]);
    LAGWISE_PREFETCH_TO_L2(&to[to.size() - 1]);
  }

  /// `block` is in use until the next call.
  void store(T* block, Gain<T> gain, const View<T, 1>& to) {
    const Index count = to.size();
    if (streams(to)) {
      T factor = gain.first * gain.second;
      if (!std::isnormal(factor)) {
        code_.scale(block, count, gain, block);
        factor = 1;
      }
      code_.stream(block, count, factor, to.data(), background_.pending);
    } else {
      if (streaming_) code_.finish(background_.pending);
      code_.scale(block, count, gain, to.stride(0) == 1 ? to.data() : block);
      if (to.stride(0) != 1) {
        for (Index i = 0; i < count; ++i) to[i] = block[i];
      }
    }
    last_end_ = to.stride(0) == 1 ? to.data() + count : nullptr;
  }

 private:
  // Lines that a block shares with others go through the cache, unless the blocks follow each
  // other. Beside such lines, streaming pays only for many more.
  bool streams(const View<T, 1>& to) const {
    return streaming_ && to.stride(0) == 1 &&
           to.size() >= (to.data() == last_end_ ? 1 : 32) * kLine<T>;
  }

  const RowRoutines<T>& code_;
  bool streaming_;
  const T* last_end_ = nullptr;
  Background<T> background_;
};

}  // namespace lagwise::cpu
