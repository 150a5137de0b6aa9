#include "cpu/image/image_reader.hpp"

namespace lagwise::cpu {

using namespace detail;

template <class T>
Rectangle ImageReader<T>::live_part(const Rectangle& window) const {
  Rectangle live;
  for (const int axis : {0, 1}) {
    const auto [start, end] = window[axis];
    live[axis] = {0, end - start};
    if (periodic_) continue;
    live[axis] = {std::max<Index>(-start, 0), std::min(end, image_.shape(axis)) - start};
    if (live[axis].begin >= live[axis].end) return {};
  }
  return live;
}

template <class T>
bool ImageReader<T>::is_inside(const Rectangle& window) const {
  return window[0].begin >= 0 && window[0].end <= image_.shape(0) && window[1].begin >= 0 &&
         window[1].end <= image_.shape(1);
}

template <class T>
T ImageReader<T>::load(const Rectangle& window, int exponent, const Tile<T>& to,
                       Shape<2> extent) const {
  const auto load_rows = code_.tiles.load;
  const auto [rows, columns] = live_part(window);
  const Index vectors = divide_up(extent[1], code_.rows.lanes);
  const T gain = exponent == 0 ? 1 : std::ldexp(T{1}, -exponent);
  if (rows.begin == rows.end) return load_rows({}, gain, to, {0, extent[0]}, vectors);
  if (image_.stride(1) == 1 && (!periodic_ || is_inside(window))) {
    const T* first = &image_(window[0].begin + rows.begin, window[1].begin + columns.begin);
    return load_rows({first, image_.stride(0), rows, columns}, gain, to, {0, extent[0]}, vectors);
  }

  load_rows({}, gain, to, {0, rows.begin}, vectors);
  load_rows({}, gain, to, {rows.end, extent[0]}, vectors);
  T peak = 0;
  Index source = modulo(window[0].begin + rows.begin, image_.shape(0));
  for (Index row = rows.begin; row < rows.end; ++row) {
    const WindowReader<T> reader(code_.rows, image_[source], periodic_, row_buffer_);
    const T* pixels = reader.window(window[1].begin, window[1].end).samples;
    const IndexRange one{row, row + 1};
    peak = std::max(peak, load_rows({pixels, 0, one, columns}, gain, to, one, vectors));
    if (++source == image_.shape(0)) source = 0;
  }
  return peak;
}

template <class T>
Walk ImageReader<T>::walk(const Rectangle& window) const {
  Shape<2> first;
  Shape<2> count;
  for (const int axis : {0, 1}) {
    const Index length = image_.shape(axis);
    const auto [start, end] = window[axis];
    const bool all = periodic_ && end - start >= length;
    first[axis] = all ? 0 : std::max<Index>(start, 0);
    count[axis] = (all ? length : std::min(end, length)) - first[axis];
  }
  if (image_.stride(1) != 1 || count[0] <= 0 || count[1] <= 0) return {};
  constexpr Index kBytes = sizeof(T);
  return {&image_(first[0], first[1]), count[0], count[1] * kBytes, image_.stride(0) * kBytes};
}

// In blocks that do not depend on the strides, so that neither do the bits.
template <class T>
double ImageReader<T>::sum_of_squares(int exponent, T* block, T& peak) const {
  CompensatedSum sum;
  for (Index row = 0; row < image_.shape(0); row += kNormRows) {
    for (Index column = 0; column < image_.shape(1); column += kNormColumns) {
      const Index rows = std::min(kNormRows, image_.shape(0) - row);
      const Index columns = std::min(kNormColumns, image_.shape(1) - column);
      const Index pitch = round_up(columns, code_.rows.lanes);
      peak = std::max(peak, load({{{row, row + rows}, {column, column + columns}}}, exponent,
                                 {block, pitch, code_.rows.lanes, rows}, {rows, columns}));
      sum.add(code_.rows.dot(block, block, rows * pitch));
    }
  }
  return sum.value();
}

template <class T>
auto ImageReader<T>::measure(T* block) const -> Size {
  T peak = 0;
  double squares = sum_of_squares(0, block, peak);
  const int exponent = safe_exponent(peak);
  if (exponent != 0) squares = sum_of_squares(exponent, block, peak);
  if (!std::isfinite(squares)) return {peak, {std::numeric_limits<double>::quiet_NaN()}};
  return {peak, {squares > 0 ? 1 / std::sqrt(squares) : 1, -exponent}};
}

template class ImageReader<float>;
template class ImageReader<double>;

}  // namespace lagwise::cpu
