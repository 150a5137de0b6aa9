// Gives contiguous windows of a trace that may be strided, periodic, or too loud or quiet.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/compensated_sum.hpp"
#include "core/integers.hpp"
#include "cpu/correlation/vector_code.hpp"
#include "lagwise/view.hpp"

namespace lagwise::cpu {

/// factor x 2^exponent, which need not be a float64.
struct WideNumber {
  double factor = 1;
  int exponent = 0;
};

template <class T>
Gain<T> gain_of(WideNumber number) {
  constexpr int kWidest = 2 * (std::numeric_limits<T>::max_exponent - 4);
  int exponent = 0;
  const double mantissa = std::frexp(number.factor, &exponent);
  exponent = std::clamp(exponent + number.exponent, -kWidest, kWidest);
  return {static_cast<T>(std::ldexp(1.0, exponent / 2)),
          static_cast<T>(std::ldexp(mantissa, exponent - exponent / 2))};
}

template <class T>
class WindowReader {
 public:
  /// The least size of `buffer`, which must also hold the longest window.
  static constexpr Index kPiece = 2048;
  /// Values between this and its inverse can be squared and summed without leaving T's range.
  static constexpr T kQuiet = sizeof(T) == 4 ? 0x1p-40 : 0x1p-400;

  WindowReader(const RowRoutines<T>& code, const View<const T, 1>& trace, bool periodic, T* buffer)
      : code_(code), trace_(trace), periodic_(periodic), buffer_(buffer) {}

  /// Points [start, end) of the extended trace, divided by 2^exponent. Valid until the next call.
  Window<T> window(Index start, Index end, int exponent = 0) const {
    const Index length = trace_.size();
    const Index first = periodic_ ? start : std::max<Index>(start, 0);
    const Index count = (periodic_ ? end : std::min(end, length)) - first;
    if (count <= 0) return {};
    const Index at = periodic_ ? detail::modulo(first, length) : first;
    const bool in_place = trace_.stride(0) == 1 && at + count <= length && exponent == 0;
    if (!in_place) gather(at, count, exponent);
    return {in_place ? &trace_[at] : buffer_, first - start, first - start + count};
  }

  /// The largest absolute value of the points [start, end). NaN is passed over.
  T peak(Index start, Index end) const {
    T peak = 0;
    for_each_piece(start, end, 0, [&](const T* samples, Index count) {
      peak = std::max(peak, code_.peak(samples, count));
    });
    return peak;
  }

  /// The power of two that brings such a peak near 1, or 0 if it is safe as it is or beyond help.
  static int safe_exponent(T peak) {
    const bool unsafe = peak > 0 && std::isfinite(peak) && (peak < kQuiet || peak > 1 / kQuiet);
    return unsafe ? std::ilogb(peak) : 0;
  }

  /// One over the L2 norm, or 1 for a zero trace.
  WideNumber inverse_norm() const {
    int exponent = 0;
    double squares = sum_of_squares(0);
    if (!(squares >= kQuiet * kQuiet && std::isfinite(squares))) {
      exponent = safe_exponent(peak(0, trace_.size()));
      if (exponent != 0) squares = sum_of_squares(exponent);
    }
    if (!std::isfinite(squares)) return {std::numeric_limits<double>::quiet_NaN()};
    return {squares > 0 ? 1 / std::sqrt(squares) : 1, -exponent};
  }

 private:
  void gather(Index at, Index count, int exponent) const {
    for (Index done = 0; done < count; at = 0) {
      const Index piece = std::min(count - done, trace_.size() - at);
      if (trace_.stride(0) == 1) {
        std::copy_n(&trace_[at], piece, buffer_ + done);
      } else {
        for (Index i = 0; i < piece; ++i) buffer_[done + i] = trace_[at + i];
      }
      done += piece;
    }
    if (exponent != 0) code_.scale(buffer_, count, gain_of<T>({1, -exponent}), buffer_);
  }

  template <class Visit>
  void for_each_piece(Index start, Index end, int exponent, Visit visit) const {
    if (!periodic_) start = std::max<Index>(start, 0);
    end = std::min(end, (periodic_ ? start : 0) + trace_.size());
    for (; start < end; start += kPiece) {
      const Window<T> piece = window(start, std::min(start + kPiece, end), exponent);
      visit(piece.samples, piece.end);
    }
  }

  double sum_of_squares(int exponent) const {
    detail::CompensatedSum sum;
    for_each_piece(0, trace_.size(), exponent, [&](const T* samples, Index count) {
      sum.add(code_.dot(samples, samples, count));
    });
    return sum.value();
  }

  const RowRoutines<T>& code_;
  View<const T, 1> trace_;
  bool periodic_;
  T* buffer_;
};

}  // namespace lagwise::cpu
