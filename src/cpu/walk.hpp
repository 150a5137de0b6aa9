// Fetches a rectangle of an image into the cache, a little at a time, behind arithmetic.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cpu/aligned_buffer.hpp"
#include "cpu/highway.hpp"

namespace lagwise::cpu {

class Walk {
 public:
  /// Goes nowhere.
  Walk() = default;

  Walk(const void* first, Index rows, Index row_bytes, Index pitch_bytes)
      : address_(reinterpret_cast<std::intptr_t>(first)), pitch_(pitch_bytes) {
    const bool one_run = pitch_bytes == row_bytes;
    rows_ = one_run ? 1 : rows;
    row_bytes_ = (one_run ? rows : 1) * row_bytes + kCacheLineBytes - 1;
    row_end_ = address_ + row_bytes_;
  }

  /// Sets the pace so that `steps` steps just cover the rectangle: no bursts and no idle stretch.
  void spread_over(Index steps) {
    const Index bytes = rows_ * row_bytes_;
    if (bytes == 0 || bytes > kMostBytes) return;
    step_ = std::min(bytes / std::max<Index>(steps - rows_, 1) + 1, kCacheLineBytes);
  }

  HWY_INLINE void step() {
    LAGWISE_PREFETCH_TO_L2(reinterpret_cast<const void*>(address_));
    address_ += step_;
    if (HWY_LIKELY(address_ < row_end_)) return;
    if (--rows_ > 0) {
      row_end_ += pitch_;
    } else {
      step_ = 0;
    }
    address_ = row_end_ - row_bytes_;
  }

 private:
  // More than this would be evicted before its use.
  static constexpr Index kMostBytes = 1 << 20;

  std::intptr_t address_ = reinterpret_cast<std::intptr_t>(&kMostBytes);
  std::intptr_t row_end_ = INTPTR_MAX;
  Index step_ = 0;
  Index pitch_ = 0;
  Index row_bytes_ = 0;
  Index rows_ = 0;
};

}  // namespace lagwise::cpu
