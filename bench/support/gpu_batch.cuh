#pragma once

#include <cmath>
#include <limits>
#include <random>

#include "core/integers.hpp"
#include "lagwise/array.hpp"
#include "support/gpu_timing.cuh"
#include "support/workloads.hpp"

namespace lagwise::bench {

inline constexpr Index kInputBytes = 2'000'000'000;
inline constexpr Index kOutputBytes = 2 * kInputBytes;

template <class T>
__global__ void find_not_finite(const T* values, Index count, int* found) {
  for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < count;
       i += Index{gridDim.x} * blockDim.x) {
    if (!isfinite(values[i])) *found = 1;
  }
}

/// 8 eps |x| |h|, for signals with a mean square of 1/3.
template <class T>
double error_bound(Index samples, Index taps) {
  return 8 * std::numeric_limits<T>::epsilon() * std::sqrt(1.0 * samples * taps) / 3;
}

/// Traces of noise on the card, and room for their results.
template <class T>
class Batch {
 public:
  Batch(const Workload& workload, Index input_bytes = kInputBytes, Index filter_count = 1)
      : workload(workload),
        lags(workload.lags.count()),
        rows(input_bytes / sizeof(T) / workload.samples / (2 * filter_count) * 2 * filter_count),
        filters(filter_count * workload.taps) {
    static const auto input = device_buffer<T>(kInputBytes / sizeof(T));
    static const auto output = device_buffer<T>(kOutputBytes / sizeof(T));
    traces = View<T, 2>({input.get(), std::size_t(rows * workload.samples)},
                        {rows, workload.samples}, Memory::cuda());
    results = View<T, 2>({output.get(), std::size_t(rows * lags)}, {rows, lags}, Memory::cuda());
    fill_with_noise<<<2048, 256>>>(traces.data(), traces.size());
    std::minstd_rand generator(workload.taps);
    for (T& tap : filters) tap = std::uniform_real_distribution<T>(-1, 1)(generator);
  }

  Correlator<T> correlator(const Device& device, CorrelatorOptions options = {}) const {
    const Index count = filters.size() / workload.taps;
    options.lags = workload.lags;
    options.circular = workload.circular;
    options.traces_per_filter = rows / count;
    return {device, View<const T, 2>(filters, {count, workload.taps}), {workload.samples}, options};
  }

  /// Runs into poisoned results. All must be finite, and a spread of them within the error bound.
  bool is_right_after(const std::function<void()>& run) const {
    check(cudaMemset(results.data(), 0xff, results.size() * sizeof(T)));
    run();
    Array<int, 1> found(Shape<1>(1));
    find_not_finite<<<2048, 256>>>(results.data(), results.size(),
                                   found.update(Device::cuda()).data());
    return found.read()[0] == 0 && row_is_right(0) && row_is_right(rows / 2 + 1) &&
           row_is_right(rows - 1);
  }

  /// The time to read the traces and write the results at the speed of a plain copy.
  double floor_seconds() const {
    const Index bytes = traces.size() * sizeof(T);
    const double copy = device_seconds(
        [&] { check(cudaMemcpyAsync(results.data(), traces.data(), bytes, cudaMemcpyDefault)); });
    return copy * (traces.size() + results.size()) / (2.0 * traces.size());
  }

  const Workload workload;
  const Index lags;
  const Index rows;
  std::vector<T> filters;
  View<T, 2> traces;
  View<T, 2> results;

 private:
  bool row_is_right(Index row) const {
    const Index samples = workload.samples, taps = workload.taps;
    std::vector<T> x(samples), y(lags);
    check(cudaMemcpy(x.data(), traces[row].data(), samples * sizeof(T), cudaMemcpyDefault));
    check(cudaMemcpy(y.data(), results[row].data(), lags * sizeof(T), cudaMemcpyDefault));
    const T* h = filters.data() + row * (filters.size() / taps) / rows * taps;
    const double bound = error_bound<T>(samples, taps);
    constexpr Index kChecks = 24;
    for (Index i = 0; i <= kChecks; ++i) {
      const Index k = i * (lags - 1) / kChecks;
      long double exact = 0;
      for (Index j = 0; j < taps; ++j) {
        Index n = workload.lags.first + k + j;
        if (workload.circular) n = detail::modulo(n, samples);
        if (n >= 0 && n < samples) exact += static_cast<long double>(h[j]) * x[n];
      }
      if (!(std::abs(y[k] - exact) <= bound)) return false;
    }
    return true;
  }
};

}  // namespace lagwise::bench
