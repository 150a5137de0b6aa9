// Fetches a rectangle of memory into the cache, a little at a time, behind arithmetic.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/integers.hpp"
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

  /// Two runs of one size, which may be the same. Only `advance` fetches the second.
  Walk(const void* first, const void* second, Index bytes) : Walk(first, 1, bytes, 0) {
    second_ = reinterpret_cast<std::intptr_t>(second) - address_;
  }

  /// Sets the pace so that `steps` steps just cover the rectangle: no bursts and no idle stretch.
  void spread_over(Index steps, Index longest_step = kCacheLineBytes) {
    const Index bytes = rows_ * row_bytes_;
    if (bytes == 0 || bytes > kMostBytes) return;
    step_ = std::min(bytes / std::max<Index>(steps - rows_, 1) + 1, longest_step);
  }

  /// Spares the division of `spread_over`.
  void keep_pace_with(const Walk& other) { step_ = other.step_; }

  /// Takes that many steps, rounded up to whole lines.
  HWY_INLINE void advance(Index steps) {
    const Index bytes = std::min(step_ * steps, row_end_ - address_);
    if (bytes <= 0) return;
    const std::intptr_t end = address_ + bytes;
    std::intptr_t at = address_;
    for (; at < end; at += kCacheLineBytes) {
      LAGWISE_PREFETCH_TO_L2(reinterpret_cast<const void*>(at));
      LAGWISE_PREFETCH_TO_L2(reinterpret_cast<const void*>(at + second_));
    }
    move_to(at);
  }

  HWY_INLINE void step() {
    LAGWISE_PREFETCH_TO_L2(reinterpret_cast<const void*>(address_));
    move_to(address_ + step_);
  }

 private:
  HWY_INLINE void move_to(std::intptr_t address) {
    address_ = address;
    if (HWY_LIKELY(address_ < row_end_)) return;
    if (--rows_ > 0) {
      row_end_ += pitch_;
    } else {
      step_ = 0;
    }
    address_ = row_end_ - row_bytes_;
  }

  // More than this would be evicted before its use.
  static constexpr Index kMostBytes = 1 << 20;

  std::intptr_t address_ = reinterpret_cast<std::intptr_t>(&kMostBytes);
  std::intptr_t row_end_ = INTPTR_MAX;
  Index step_ = 0;
  Index second_ = 0;  // the distance to the second run
  Index pitch_ = 0;
  Index row_bytes_ = 0;
  Index rows_ = 0;
};

/// The steps of a walk that each butterfly takes.
constexpr int walk_steps(int radix, int vector_bytes) { return (radix * vector_bytes + 127) / 128; }

}  // namespace lagwise::cpu
