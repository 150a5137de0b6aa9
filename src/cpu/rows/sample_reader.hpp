// Gives windows of a real or complex row, as the passes of a real transform take them.
#pragma once

#include "cpu/correlation/level.hpp"
#include "cpu/rows/sample_routines.hpp"
#include "cpu/rows/scaled_sums.hpp"

namespace lagwise::cpu {

template <class T>
struct SampleReader {
  static constexpr Index kPiece = WindowReader<T>::kPiece;

  const RowRoutines<T>& code;
  const SampleRoutines<T>& routines;
  View<const T, 1> row;
  int parts;
  /// A complex window is this many real parts, and then as many imaginary ones.
  Index plane;
  T* buffer;
  bool periodic = false;
  bool conjugate = false;

  /// Samples [start, end) of the extended row, divided by 2^exponent. Valid until the next call.
  Window<T> window(Index start, Index end, int exponent = 0) const {
    if (parts == 1)
      return WindowReader<T>(code, row, periodic, buffer).window(start, end, exponent);
    const Index begin = periodic ? 0 : std::clamp<Index>(-start, 0, plane);
    const Index stop = std::max(begin, (periodic ? end : std::min(end, row.size())) - start);
    for (T* part : {buffer, buffer + plane}) {
      std::fill(part, part + begin, T{0});
      std::fill(part + stop, part + plane, T{0});
    }
    Index at = periodic ? detail::modulo(start, row.size()) : start + begin;
    for (Index point = begin; point < stop; at = 0) {
      const Index count = std::min(stop - point, row.size() - at);
      split(at, count, buffer + point);
      point += count;
    }
    if (conjugate) code.scale(buffer + plane + begin, stop - begin, {-1}, buffer + plane + begin);
    if (exponent != 0) code.scale(buffer, 2 * plane, gain_of<T>({1, -exponent}), buffer);
    return {buffer, 0, 2 * plane};
  }

  /// Exactly the samples [start, end) of the extended row, with their parts side by side.
  const T* packed(Index start, Index end) const {
    const Index step = row.stride(0);
    const bool conjugates = conjugate && parts == 2;
    if (step == parts && !conjugates && start >= 0 && end <= row.size()) return &row[start];
    const Index begin = periodic ? 0 : std::clamp<Index>(-start, 0, end - start);
    const Index stop = std::max(begin, (periodic ? end : std::min(end, row.size())) - start);
    std::fill(buffer, buffer + parts * begin, T{0});
    std::fill(buffer + parts * stop, buffer + parts * (end - start), T{0});
    Index at = periodic ? detail::modulo(start, row.size()) : start + begin;
    for (Index point = begin; point < stop; at = 0) {
      const Index count = std::min(stop - point, row.size() - at);
      const T* from = &row[at];
      T* to = buffer + parts * point;
      if (step == parts && !conjugates) {
        std::copy_n(from, parts * count, to);
      } else if (parts == 2) {
        for (Index i = 0; i < count; ++i) {
          to[2 * i] = from[i * step];
          to[2 * i + 1] = conjugates ? -from[i * step + 1] : from[i * step + 1];
        }
      } else if (step == -1) {
        std::reverse_copy(from - (count - 1), from + 1, to);
      } else {
        for (Index i = 0; i < count; ++i) to[i] = from[i * step];
      }
      point += count;
    }
    return buffer;
  }

  Level level_of(const Window<T>& points) const {
    return Level::of(code.peak(points.samples, points.end - points.begin));
  }

  /// The same, at a size whose products stay in range.
  Window<T> safe_window(Index start, Index end, Level& level) const {
    const Window<T> points = window(start, end);
    level = level_of(points);
    return level.rescaling() == 0 ? points : window(start, end, level.rescaling());
  }

  /// Of the samples [start, end), which are inside the row.
  Energy energy(Index start, Index end) const {
    constexpr T kLeast = WindowReader<T>::kQuiet * WindowReader<T>::kQuiet;
    const auto squares_of = [&](const Window<T>& points) {
      return code.dot(points.samples, points.samples, points.end);
    };
    Energy total;
    for (SampleReader piece = *this; start < end; start += kPiece) {
      piece.plane = std::min(kPiece, end - start);
      T squares = squares_of(piece.window(start, start + piece.plane));
      Level level;
      if (!(squares >= kLeast && squares <= 1 / kLeast)) {
        squares = squares_of(piece.safe_window(start, start + piece.plane, level));
      }
      total.add(squares, level.rescaling());
    }
    return total;
  }

  void split(Index at, Index count, T* real) const {
    if (row.stride(0) == 2) return routines.split(&row[at], count, real, real + plane);
    for (Index i = 0; i < count; ++i) {
      real[i] = row[at + i];
      real[plane + i] = (&row[at + i])[1];
    }
  }
};

}  // namespace lagwise::cpu
