#pragma once

#include <vector>

#include "cpu/fft/short_line_fft.hpp"

namespace lagwise::cpu::fft {

/// 2-D transforms with one image in each lane, which transposes only on the way in and out. They
/// have the bits of `rows` and `columns` run on each image in turn.
template <class T>
class SmallImageFft {
 public:
  /// The first row of each image, and the distance to its next.
  template <class Element>
  struct Images {
    Lines<Element> rows;
    Index row_step;
  };

  /// `spectrum` is the shape of one.
  SmallImageFft(const Kernels<T>& kernels, const ShortLineFft<T>& rows,
                const ShortLineFft<T>& columns, const Shape<2>& spectrum);

  /// For images that need neither padding nor cropping.
  void run(const Images<const T>& input, const Images<T>& output, bool inverse, T scale) const;

 private:
  void run_forward(const Images<const T>& input, const Images<T>& output, T scale, T* matrix,
                   Walk& walk) const;
  void run_inverse(const Images<const T>& input, const Images<T>& output, T scale, T* matrix,
                   Walk& walk) const;
  void run_columns(T* matrix, Walk& walk) const;

  Kernels<T> kernels_;
  const ShortLineFft<T>& rows_;
  const ShortLineFft<T>& columns_;
  Index height_;
  Index width_;
  /// The matrix is a buffer for each column of the spectrum, and then one for a row.
  Index pitch_;
  std::vector<Slot> column_starts_;
  std::vector<Slot> row_bins_;
  // The values of a spectrum in the matrix, row by row.
  std::vector<Slot> given_bins_;
  std::vector<Slot> found_bins_;
};

}  // namespace lagwise::cpu::fft
