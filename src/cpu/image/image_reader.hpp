// Copies windows of an image that may be strided, periodic, or too loud or quiet, into tiles.
#pragma once

#include <array>

#include "cpu/correlation/window_reader.hpp"
#include "cpu/image/vector_code.hpp"

namespace lagwise::cpu {

/// Rows and columns of the extended image.
using Rectangle = std::array<detail::IndexRange, 2>;

/// The power of two that brings `peak` near 1. Its inverse is a normal number of type T.
template <class T>
int exponent_of(T peak) {
  constexpr int kWidest = std::numeric_limits<T>::max_exponent - 2;
  return peak > 0 && std::isfinite(peak) ? std::clamp(std::ilogb(peak), -kWidest, kWidest) : 0;
}

/// The same, or 0 if pixels up to `peak` are safe as they are.
template <class T>
int safe_exponent(T peak) {
  return peak < WindowReader<T>::kQuiet || peak > 1 / WindowReader<T>::kQuiet ? exponent_of(peak)
                                                                              : 0;
}

template <class T>
class ImageReader {
 public:
  static constexpr Index kNormRows = 16;
  static constexpr Index kNormColumns = 256;

  /// `row_buffer` holds one row of any window, and at least kNormColumns.
  ImageReader(const ImageCode<T>& code, const View<const T, 2>& image, bool periodic, T* row_buffer)
      : code_(code), image_(image), periodic_(periodic), row_buffer_(row_buffer) {}

  /// The part of `window` that is not padding, counted from its start.
  Rectangle live_part(const Rectangle& window) const;

  /// Fills the first `extent` points of the tile with the window over 2^exponent, and then zeros.
  /// Returns the window's largest absolute value.
  T load(const Rectangle& window, int exponent, const Tile<T>& to, Shape<2> extent) const;

  /// Over the pixels that `load` would read, if they lie in rows.
  Walk walk(const Rectangle& window) const;

  struct Size {
    T peak = 0;
    /// One over the L2 norm, or 1 for a zero image.
    WideNumber inverse_norm;
  };
  /// `block` holds kNormRows x kNormColumns.
  Size measure(T* block) const;

 private:
  bool is_inside(const Rectangle& window) const;
  double sum_of_squares(int exponent, T* block, T& peak) const;

  const ImageCode<T>& code_;
  View<const T, 2> image_;
  bool periodic_;
  T* row_buffer_;
};

extern template class ImageReader<float>;
extern template class ImageReader<double>;

}  // namespace lagwise::cpu
