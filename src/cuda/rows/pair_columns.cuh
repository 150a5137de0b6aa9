// The load and store stages of a list of pairs. A column is the points column, column + spacing,
// ... of a real window. For a complex one it is half as many real parts, and then their imaginary
// parts.
#pragma once

#include "cuda/correlation/gather.cuh"
#include "cuda/rows/pair_list.hpp"

namespace lagwise::cuda {

/// For any strides.
template <class T, int N>
LAGWISE_DEVICE void gather_column(Source<T> source, Index step, int parts, int column, int spacing,
                                  T (&points)[N]) {
  source.trace = in_global_memory(source.trace);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    T some[N / 2];
    gather(source, step, column, spacing, some);
#pragma unroll
    for (int j = 0; j < N / 2; ++j) points[half * N / 2 + j] = some[j];
    source.trace += parts - 1;
    if (parts == 1) column += N / 2 * spacing;
  }
}

/// Coefficients of negative powers have wrapped round, times -1 if real and -i if complex.
template <class T, int N>
LAGWISE_DEVICE void store_column(const PairList<T>& list, T* destination, int outputs, Gain<T> gain,
                                 int column, int spacing, const T (&values)[N]) {
  destination = in_global_memory(destination);
  if (list.parts == 1 && list.rotation == 0 && list.result_step == 1) {
#pragma unroll
    for (int j = 0; j < N; ++j) {
      if (j * spacing < outputs - column) (destination + column)[j * spacing] = gain(values[j]);
    }
  } else if (list.aligned && list.rotation == 0 && list.result_step == 2) {
    Complex<T>* const first = reinterpret_cast<Complex<T>*>(destination) + column;
#pragma unroll
    for (int j = 0; j < N / 2; ++j) {
      if (j * spacing < outputs - column)
        first[j * spacing] = {gain(values[j]), gain(values[j + N / 2])};
    }
  } else if (list.parts == 1) {
#pragma unroll
    for (int j = 0; j < N; ++j) {
      const int point = column + list.rotation + j * spacing;
      const bool wrapped = point >= N * spacing;
      const int k = wrapped ? point - N * spacing : point;
      if (k < outputs) destination[k * list.result_step] = gain(wrapped ? -values[j] : values[j]);
    }
  } else {
#pragma unroll
    for (int j = 0; j < N / 2; ++j) {
      const int point = column + list.rotation + j * spacing;
      const bool wrapped = point >= N / 2 * spacing;
      const int k = wrapped ? point - N / 2 * spacing : point;
      const T re = gain(values[j]), im = gain(values[j + N / 2]);
      const Complex<T> value{wrapped ? -im : re, wrapped ? re : im};
      T* const to = destination + k * list.result_step;
      if (k < outputs && list.aligned) *reinterpret_cast<Complex<T>*>(to) = value;
      if (k < outputs && !list.aligned) {
        to[0] = value.re;
        to[1] = value.im;
      }
    }
  }
}

/// The gain of window w, whose outputs lack 2^exponent so far.
template <class T>
LAGWISE_DEVICE Gain<T> gain_of_window(const PairList<T>& list, int w, int exponent, bool reports) {
  const PairWindow<T>& window = list.windows[w];
  exponent += window.exponent;
  if (list.exponents == nullptr) return Gain<T>::of({window.factor, exponent});
  if (reports) list.exponents[w] = exponent;
  return {window.factor, 1};
}

}  // namespace lagwise::cuda
