// One call as the kernels see it: where pixels and lags lie, and what joins and scales them.
#pragma once

#include "core/image/engine.hpp"
#include "cuda/correlation/window.hpp"

namespace lagwise::cuda::image {

using detail::divide_up;

/// Consecutive points along one axis of an image. Those outside [begin, end) are zero.
struct Span {
  Index start;   // the pixel at point 0
  Index period;  // 0 unless the points run past the last pixel and start again
  int begin;
  int end;

  LAGWISE_HOST_DEVICE bool holds(int point) const {
    return static_cast<unsigned>(point - begin) < static_cast<unsigned>(end - begin);
  }

  LAGWISE_HOST_DEVICE Index pixel(int point) const {
    Index index = start + point;
    while (period != 0 && index >= period) index -= period;
    return index;
  }
};

/// A tile always starts at its first lag, so the filter always lies at the origin. That is the
/// planner's window turned by `response_lag`, and what wraps round still meets only padding.
struct Axis : detail::CorrelationProblem {
  Index hop = 0;
  Index segments = 1;

  /// `length` points from those that `lag` reads first.
  LAGWISE_HOST_DEVICE Span span(Index lag, int length) const {
    const auto clamp = [length](Index point) {
      return static_cast<int>(point < 0 ? 0 : point < length ? point : length);
    };
    const Index start = first_lag + lag;
    const int end = clamp(sample_end() - start);
    if (periodic) {
      const Index pixel = detail::modulo(start, samples);
      return {pixel, pixel + end > samples ? samples : 0, 0, end};
    }
    const int begin = clamp(-start);
    return {start, 0, begin, std::max(begin, std::min(end, clamp(samples - start)))};
  }

  LAGWISE_HOST_DEVICE int lags_from(Index lag) const {
    return static_cast<int>(std::min(hop, lags - lag));
  }
};

/// The points of one tile.
template <class T>
struct Patch {
  const T* pixels;
  Index row_stride;
  Index column_stride;
  Span rows;
  Span columns;

  /// Null for a column of zeros.
  LAGWISE_HOST_DEVICE const T* column(int point) const {
    return columns.holds(point) ? pixels + columns.pixel(point) * column_stride : nullptr;
  }

  LAGWISE_HOST_DEVICE T at(const T* column, int row) const {
    return rows.holds(row) ? column[rows.pixel(row) * row_stride] : 0;
  }
};

/// The lags that one tile yields.
template <class T>
struct Target {
  T* lags;
  Index row_stride;
  Index column_stride;
  int rows;
  int columns;
};

/// How loud one input channel of one item is.
struct Level {
  int exponent;        // of its peak
  int shift;           // its pixels are worked on times 2^shift
  WideNumber divisor;  // one over the norm, to the power that the plan asks for
};

LAGWISE_HOST_DEVICE inline int shift_for(Loudness loudness) {
  return loudness == kOrdinary ? 0 : loudness == kLoud ? -kRescaleBits : kRescaleBits;
}

/// One tile of one item.
struct TilePosition {
  Index item;
  Index row;  // its first lags
  Index column;
};

/// An "input" is a place in `channels`, the list of the channels that some link reads. A "unit" is
/// one tile of one item, counted from the start of the batch.
template <class T>
struct Task {
  detail::ImageBatch<T> batch;
  Axis y;
  Axis x;

  int inputs = 1;
  int outputs = 1;
  const std::int32_t* channels = nullptr;
  const Index* offsets = nullptr;  // outputs + 1
  const Link* links = nullptr;
  const T* taps = nullptr;
  const int* exponents = nullptr;
  const Level* levels = nullptr;  // items x inputs; null where nothing is measured

  LAGWISE_HOST_DEVICE Index items() const { return batch.images.shape(0); }
  LAGWISE_HOST_DEVICE Index tiles() const { return y.segments * x.segments; }

  LAGWISE_HOST_DEVICE TilePosition place_of(Index unit) const {
    if (tiles() == 1) return {unit, 0, 0};
    const Index item = unit / tiles();
    const Index tile = unit - item * tiles();
    const Index row = tile / x.segments;
    return {item, row * y.hop, (tile - row * x.segments) * x.hop};
  }

  LAGWISE_HOST_DEVICE const T* pixels(Index item, int input) const {
    return &batch.images(item, channels != nullptr ? channels[input] : 0, 0, 0);
  }

  LAGWISE_HOST_DEVICE Patch<T> patch(const TilePosition& place, int input, int rows,
                                     int columns) const {
    return {pixels(place.item, input), batch.images.stride(2), batch.images.stride(3),
            y.span(place.row, rows), x.span(place.column, columns)};
  }

  LAGWISE_HOST_DEVICE T* lag_address(const TilePosition& place, int output) const {
    return &batch.results(place.item, output, y.leading_zeros + place.row,
                          x.leading_zeros + place.column);
  }

  LAGWISE_HOST_DEVICE Target<T> target(const TilePosition& place, int output) const {
    return {lag_address(place, output), batch.results.stride(2), batch.results.stride(3),
            y.lags_from(place.row), x.lags_from(place.column)};
  }

  LAGWISE_HOST_DEVICE int input_shift(Index item, int input) const {
    return levels != nullptr ? levels[item * inputs + input].shift : 0;
  }

  /// Links are summed at the scale of the loudest.
  LAGWISE_HOST_DEVICE int output_shift(Index item, int output) const {
    if (levels == nullptr) return 0;
    int shift = kRescaleBits;
    for (Index i = offsets[output]; i < offsets[output + 1]; ++i) {
      shift = std::min(shift, input_shift(item, links[i].input));
    }
    return shift;
  }

  /// For sums of pixels times 2^shift, which still lack `factor`.
  LAGWISE_HOST_DEVICE Gain<T> gain(Index item, int output, int shift, T factor) const {
    if (offsets[output] == offsets[output + 1]) return {0, 1};
    WideNumber number = levels != nullptr ? levels[item * inputs].divisor : WideNumber{};
    number.exponent += exponents[links[offsets[output]].filter + batch.filter_offset(item)] - shift;
    const Gain<T> gain = Gain<T>::of(number);
    return {gain.first * factor, gain.second};
  }
};

}  // namespace lagwise::cuda::image
