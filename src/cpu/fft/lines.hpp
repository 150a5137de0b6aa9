#pragma once

#include <algorithm>

#include "cpu/walk.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::cpu::fft {

/// Equally spaced rows or columns of real or complex elements. Distances are in units of T.
template <class T>
struct Lines {
  T* data = nullptr;
  Index count = 0;
  Index pitch = 0;   // from line to line
  Index length = 0;  // elements in a line
  Index step = 0;    // from element to element
  int parts = 2;     // 1 for real elements

  Index values() const { return length * parts; }
  bool contiguous() const { return step == parts; }
  bool side_by_side() const { return pitch == parts; }
  T* line(Index i) const { return data + i * pitch; }

  /// Up to `most` lines from `first` on.
  Lines group(Index first, Index most) const {
    return {line(first), std::min(most, count - first), pitch, length, step, parts};
  }
  Lines crosswise() const { return {data, length, step, count, pitch, parts}; }
  Lines<const T> read_only() const { return {data, count, pitch, length, step, parts}; }
};

/// Walks over the lines that are written next and those that are read next, unless they have wide
/// gaps. Other lines of the same shape reuse the pace.
class LineWalks {
 public:
  LineWalks() = default;

  template <class T>
  LineWalks(const Lines<const T>& input, const Lines<T>& output, Index steps)
      : input_bytes_(dense_bytes(input)), output_bytes_(dense_bytes(output)) {
    constexpr Index kLongestStep = 16 * kCacheLineBytes;
    if (steps == 0 || input_bytes_ + output_bytes_ == 0) return;
    first_ = at(input.data, output.data);
    first_.spread_over(steps, kLongestStep);
  }

  const Walk& first() const { return first_; }
  Walk at(const void* input, const void* output) const {
    Walk walk(output_bytes_ > 0 ? output : input, input_bytes_ > 0 ? input : output,
              std::max(input_bytes_, output_bytes_));
    walk.keep_pace_with(first_);
    return walk;
  }

 private:
  template <class T>
  static Index dense_bytes(const Lines<T>& lines) {
    const Index values = (lines.count - 1) * lines.pitch + lines.values();
    const bool dense = lines.contiguous() && lines.pitch >= 0 && lines.count > 0 &&
                       values <= 2 * lines.count * lines.values();
    return dense ? values * static_cast<Index>(sizeof(T)) : 0;
  }

  Index input_bytes_ = 0;
  Index output_bytes_ = 0;
  Walk first_;
};

}  // namespace lagwise::cpu::fft
