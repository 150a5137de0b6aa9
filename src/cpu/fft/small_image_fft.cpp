#include "cpu/fft/small_image_fft.hpp"

#include <algorithm>
#include <span>

namespace lagwise::cpu::fft {
namespace {

/// `count` rows of each image from `first` on, as one line. They must follow each other.
template <class Images>
auto rows_of(const Images& images, Index first, Index count = 1) {
  auto lines = images.rows;
  lines.data += first * images.row_step;
  lines.length *= count;
  return lines;
}

/// How many of the rows may be taken as one line.
template <class Images>
Index joined_rows(const Images& images, Index height) {
  return images.row_step == images.rows.length * images.rows.step ? height : 1;
}

}  // namespace

template <class T>
SmallImageFft<T>::SmallImageFft(const Kernels<T>& kernels, const ShortLineFft<T>& rows,
                                const ShortLineFft<T>& columns, const Shape<2>& spectrum)
    : kernels_(kernels),
      rows_(rows),
      columns_(columns),
      height_(spectrum[0]),
      width_(spectrum[1]),
      pitch_(columns.buffer_size()),
      column_starts_(even_slots(width_, pitch_)) {
  for (Index column = 0; column < width_; ++column) {
    row_bins_.push_back(rows.slots(false).output[2 * column]);
  }
  for (Index row = 0; row < height_; ++row) {
    for (const Slot start : column_starts_) {
      for (const Index value : {2 * row, 2 * row + 1}) {
        given_bins_.push_back(start + columns.slots(true).input[value]);
        found_bins_.push_back(start + columns.slots(false).output[value]);
      }
    }
  }
}

template <class T>
void SmallImageFft<T>::run(const Images<const T>& input, const Images<T>& output, bool inverse,
                           T scale) const {
  const Index lanes = kernels_.lanes, count = input.rows.count;
  const Index steps = height_ * rows_.steps() + width_ * columns_.steps();
  const Scratch scratch((width_ * pitch_ + rows_.buffer_size()) * sizeof(T));
  for (Index first = 0; first < count; first += lanes) {
    const Images<const T> source{input.rows.group(first, lanes), input.row_step};
    const Images<T> target{output.rows.group(first, lanes), output.row_step};
    const Images<const T> next{input.rows.group(std::min(first + lanes, count - 1), lanes),
                               input.row_step};
    Walk walk = LineWalks(rows_of(next, 0, joined_rows(next, height_)),
                          rows_of(target, 0, joined_rows(target, height_)), steps)
                    .first();
    if (inverse) {
      run_inverse(source, target, scale, scratch.as<T>(), walk);
    } else {
      run_forward(source, target, scale, scratch.as<T>(), walk);
    }
  }
}

template <class T>
void SmallImageFft<T>::run_columns(T* matrix, Walk& walk) const {
  for (const Slot start : column_starts_) columns_.run_group(matrix + start, false, walk);
}

template <class T>
void SmallImageFft<T>::run_forward(const Images<const T>& input, const Images<T>& output, T scale,
                                   T* matrix, Walk& walk) const {
  const auto& slots = rows_.slots(false);
  T* buffer = matrix + width_ * pitch_;
  for (Index row = 0; row < height_; ++row) {
    kernels_.gather(rows_of(input, row), slots.input, buffer);
    rows_.run_group(buffer, false, walk);
    kernels_.copy_points(buffer, row_bins_, slots.scale, matrix + row * kernels_.point(), pitch_);
  }
  run_columns(matrix, walk);
  for (Index row = 0, joined = joined_rows(output, height_); row < height_; row += joined) {
    kernels_.scatter(matrix, &found_bins_[2 * row * width_], scale, rows_of(output, row, joined));
  }
}

template <class T>
void SmallImageFft<T>::run_inverse(const Images<const T>& input, const Images<T>& output, T scale,
                                   T* matrix, Walk& walk) const {
  for (Index row = 0, joined = joined_rows(input, height_); row < height_; row += joined) {
    kernels_.gather(rows_of(input, row, joined),
                    std::span(given_bins_).subspan(2 * row * width_, 2 * joined * width_), matrix);
  }
  run_columns(matrix, walk);
  const auto& slots = rows_.slots(true);
  T* buffer = matrix + width_ * pitch_;
  for (Index row = 0; row < height_; ++row) {
    kernels_.copy_points(matrix + columns_.slots(true).output[2 * row], column_starts_, 1, buffer,
                         kernels_.point());
    std::fill(buffer + width_ * kernels_.point(), buffer + slots.input.size() * kernels_.lanes,
              T{0});
    rows_.run_group(buffer, true, walk);
    kernels_.scatter(buffer, slots.output.data(), scale * slots.scale, rows_of(output, row));
  }
}

template class SmallImageFft<float>;
template class SmallImageFft<double>;

}  // namespace lagwise::cpu::fft
