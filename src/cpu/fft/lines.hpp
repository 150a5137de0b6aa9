#pragma once

#include <algorithm>

#include "cpu/aligned_buffer.hpp"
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

/// A range of memory that is needed soon. The radix passes ask for it a little at a time, so that
/// memory works while they compute.
struct Upcoming {
  const char* next = nullptr;
  Index bytes = 0;

  /// Nothing if the lines have wide gaps, or would not stay in the cache.
  template <class T>
  static Upcoming of(const Lines<T>& lines) {
    constexpr Index kMostBytes = Index{1} << 20;
    const Index values = (lines.count - 1) * lines.pitch + lines.values();
    const Index bytes = values * static_cast<Index>(sizeof(T));
    const bool dense = lines.contiguous() && lines.pitch >= 0 && lines.count > 0 &&
                       values <= 2 * lines.count * lines.values();
    if (!dense || bytes > kMostBytes) return {};
    return {reinterpret_cast<const char*>(lines.data), bytes};
  }
};

struct Prefetch {
  /// Paced to finish within passes that visit that many points.
  template <class T>
  static Prefetch of(const Lines<const T>& input, const Lines<T>& output, Index visits) {
    Prefetch both{Upcoming::of(input), Upcoming::of(output)};
    both.pace = static_cast<float>(std::max(both.input.bytes, both.output.bytes)) /
                static_cast<float>(kCacheLineBytes * std::max<Index>(visits, 1));
    return both;
  }

  /// The same amounts and pace, for other lines.
  Prefetch moved_to(const void* next_input, const void* next_output) const {
    return {{static_cast<const char*>(next_input), input.bytes},
            {static_cast<const char*>(next_output), output.bytes},
            pace};
  }

  Upcoming input;
  Upcoming output;
  /// The cache lines of each range to ask for with every point of a pass.
  float pace = 0;
};

}  // namespace lagwise::cpu::fft
