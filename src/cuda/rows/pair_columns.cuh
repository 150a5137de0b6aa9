// The load and store stages of a list of pairs. A column is the points column, column + spacing,
// ... of a real window. For a complex one it is half as many real parts, and then their imaginary
// parts.
#pragma once

#include "cuda/correlation/columns.cuh"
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

/// Samples of Parts elements that lie side by side, forwards or backwards.
template <int Columns, int Gap, int Parts, int Direction, class T, int Count, int N>
LAGWISE_DEVICE void load_packed(const Source<T>& source, int column, T (&points)[Count][N]) {
  using Sample = std::conditional_t<Parts == 1, T, Complex<T>>;
  source.for_each_period(Parts * Direction, [&](const T* origin, int begin, int end) {
    const Sample* const first =
        reinterpret_cast<const Sample*>(in_global_memory(origin)) + Direction * column;
#pragma unroll
    for (int n = 0; n < Count * N / Parts; ++n) {
      const int c = n / (N / Parts), j = n % (N / Parts);
      const unsigned mask =
          points_between<Columns>(begin, end, column + c * Gap + j / 32 * 32 * Columns);
      if ((mask & 1U << j % 32) == 0) continue;
      const Sample sample = first[Direction * (c * Gap + j * Columns)];
      if constexpr (Parts == 1) {
        points[c][j] = sample;
      } else {
        points[c][j] = sample.re;
        points[c][j + N / 2] = sample.im;
      }
    }
  });
}

/// The columns `column`, `column + Gap`, ... into `points`, which hold zeros.
template <int Columns, int Gap, class T, int Count, int N>
LAGWISE_DEVICE void load_columns(const PairList<T>& list, Source<T> source, Index step, int column,
                                 T (&points)[Count][N]) {
  constexpr int kMostPeriods = 4;
  if ((list.parts == 1 || list.aligned) && source.end <= kMostPeriods * source.period) {
    if (list.parts == 1 && step == 1)
      return load_packed<Columns, Gap, 1, 1>(source, column, points);
    if (list.parts == 1 && step == -1)
      return load_packed<Columns, Gap, 1, -1>(source, column, points);
    if (list.parts == 2 && step == 2)
      return load_packed<Columns, Gap, 2, 1>(source, column, points);
    if (list.parts == 2 && step == -2)
      return load_packed<Columns, Gap, 2, -1>(source, column, points);
  }
  // The rare way is kept short, at the price of a trip through local memory.
  constexpr int kBatch = N % 8 == 0 ? 4 : 2;
  const T* const trace = source.trace;
  T batches[Count * N / kBatch][kBatch];
#pragma unroll 1
  for (int n = 0; n < Count * N; n += kBatch) {
    const int j = n % N, part = list.parts == 2 && j >= N / 2 ? 1 : 0;
    source.trace = trace + part;
    gather(source, step, column + n / N * Gap + (j - part * N / 2) * Columns, Columns,
           batches[n / kBatch]);
  }
#pragma unroll
  for (int n = 0; n < Count * N; ++n) points[n / N][n % N] = batches[n / kBatch][n % kBatch];
}

/// Coefficients of negative powers have wrapped round, times -1 if real and -i if complex.
template <class T, int R>
LAGWISE_DEVICE void store_column(const PairList<T>& list, const PairWindow<T>& window, Gain<T> gain,
                                 int column, int spacing, const RealOutputs<T, R>& real) {
  T* const destination = in_global_memory(window.destination);
  const int outputs = window.outputs;
  const bool is_packed =
      list.result_step == list.parts && (list.parts == 1 || list.aligned) && gain.second == 1;
  if (is_packed && list.parts == 1 && list.rotation == 0) {
    return real.template emit_below<4>(outputs - column, spacing, [&](int j, T value, bool wanted) {
      if (wanted) (destination + column)[j * spacing] = value * gain.first;
    });
  }
  T values[2 * R];
  repeat<2 * R>([&](auto j) {
    values[decltype(j)::value] = real.template at<decltype(j)::value>() * gain.first;
  });
  const int length = (list.parts == 1 ? 2 * R : R) * spacing;
  const int first = column + list.rotation, room = min(outputs, length) - first;
  const auto is_wrapped = [&](int j) {
    return static_cast<unsigned>(first - length + j * spacing) < static_cast<unsigned>(outputs);
  };
  if (is_packed && list.parts == 1) {
#pragma unroll
    for (int j = 0; j < 2 * R; ++j) {
      if (j * spacing < room) (destination + first)[j * spacing] = values[j];
      if (is_wrapped(j)) (destination + (first - length))[j * spacing] = -values[j];
    }
  } else if (is_packed) {
    Complex<T>* const samples = reinterpret_cast<Complex<T>*>(destination) + first;
#pragma unroll
    for (int j = 0; j < R; ++j) {
      if (j * spacing < room) samples[j * spacing] = {values[j], values[j + R]};
    }
    if (list.rotation == 0) return;
#pragma unroll
    for (int j = 0; j < R; ++j) {
      if (is_wrapped(j)) (samples - length)[j * spacing] = {-values[j + R], values[j]};
    }
  } else {
    T in_memory[2 * R];
#pragma unroll
    for (int j = 0; j < 2 * R; ++j) in_memory[j] = values[j] * gain.second;
#pragma unroll 1
    for (int j = 0; j * spacing < length; ++j) {
      const bool wrapped = is_wrapped(j);
      if (!wrapped && j * spacing >= room) continue;
      T* const to = destination + (first + j * spacing - (wrapped ? length : 0)) * list.result_step;
      const T re = in_memory[j], im = in_memory[j + (list.parts - 1) * R];
      to[0] = wrapped ? -im : re;
      if (list.parts == 2) to[1] = wrapped ? re : im;
    }
  }
}

/// The gain of window w, whose outputs lack 2^exponent so far.
template <class T>
LAGWISE_DEVICE Gain<T> gain_of_window(const PairList<T>& list, int w, int exponent, bool reports) {
  const PairWindow<T>& window = list.windows[w];
  exponent += window.exponent;
  if (list.exponents == nullptr) {
    return exponent == 0 ? Gain<T>{window.factor, 1} : Gain<T>::of({window.factor, exponent});
  }
  if (reports) list.exponents[w] = exponent;
  return {window.factor, 1};
}

}  // namespace lagwise::cuda
