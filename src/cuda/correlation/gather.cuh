#pragma once

#include "cuda/correlation/window.hpp"
#include "cuda/threads.cuh"

namespace lagwise::cuda {

/// Reads the points first, first + spacing, ... with all the loads in flight at once.
template <class T, int N>
LAGWISE_DEVICE void gather(const Source<T>& source, Index step, int first, int spacing,
                           T (&points)[N]) {
  if (source.wraps()) {
    const int advance = spacing % source.period;
    int past = (first - source.first_wrap) % source.period;
    if (past < 0) past += source.period;
#pragma unroll
    for (int j = 0; j < N; ++j) {
      const int point = first + j * spacing;
      const T* address = point < source.first_wrap ? source.address_before_wrap(point, step)
                                                   : source.trace + past * step;
      points[j] = source.holds(point) ? *address : 0;
      past += advance - (past + advance < source.period ? 0 : source.period);
    }
  } else {
    const T* address = source.address_before_wrap(first, step);
#pragma unroll
    for (int j = 0; j < N; ++j, address += spacing * step) {
      points[j] = source.holds(first + j * spacing) ? *address : 0;
    }
  }
}

/// NaN is passed over.
template <class T, int N>
LAGWISE_DEVICE T peak_of(const T (&points)[N], T peak = 0) {
#pragma unroll
  for (int j = 0; j < N; ++j) peak = fmax(peak, fabs(points[j]));
  return peak;
}

/// `threads` threads copy `length` points to `stage`, Batch at a time each. Returns the peak of
/// the caller's share, before scaling.
template <int Batch, class T>
LAGWISE_DEVICE T fill_stage(T* stage, int length, const Source<T>& source, Index step, T scale,
                            int thread, int threads) {
  T peak = 0;
#pragma unroll 1
  for (int first = thread; first < length; first += Batch * threads) {
    T points[Batch];
    gather(source, step, first, threads, points);
    peak = peak_of(points, peak);
#pragma unroll
    for (int j = 0; j < Batch; ++j) {
      if (first + j * threads < length) stage[first + j * threads] = points[j] * scale;
    }
  }
  return peak;
}

}  // namespace lagwise::cuda
