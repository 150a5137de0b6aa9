// FFTW at its best: two traces in each transform, a precomputed spectrum, buffers that stay in
// cache, and the fastest of the lengths that fit, overlap-save included.
#pragma once

#include <fftw3.h>

#include <algorithm>
#include <memory>

#include "core/integers.hpp"
#include "support/timing.hpp"
#include "support/workloads.hpp"

// So that the rival's own loops get the widest vectors too.
#ifdef __x86_64__
#define LAGWISE_BENCH_VECTORISED \
  __attribute__((target_clones("avx512f", "avx2", "default"), optimize("O3")))
#else
#define LAGWISE_BENCH_VECTORISED
#endif

namespace lagwise::bench {

LAGWISE_BENCH_VECTORISED inline void interleave(const float* a, const float* b, Index count,
                                                float* __restrict pairs) {
  for (Index i = 0; i < count; ++i) {
    pairs[2 * i] = a[i];
    pairs[2 * i + 1] = b[i];
  }
}

LAGWISE_BENCH_VECTORISED inline void separate(const float* pairs, Index count, float* __restrict a,
                                              float* __restrict b) {
  for (Index i = 0; i < count; ++i) {
    a[i] = pairs[2 * i];
    b[i] = pairs[2 * i + 1];
  }
}

LAGWISE_BENCH_VECTORISED inline void multiply_pairs(const float* h, Index count,
                                                    float* __restrict z) {
  for (Index i = 0; i < 2 * count; i += 2) {
    const float re = z[i] * h[i] - z[i + 1] * h[i + 1];
    z[i + 1] = z[i] * h[i + 1] + z[i + 1] * h[i];
    z[i] = re;
  }
}

class FftwCorrelator {
 public:
  FftwCorrelator(const Workload& workload, const std::vector<float>& filter, int length)
      : workload_(workload),
        length_(length),
        whole_(length >= shortest_whole(workload)),
        signal_(fftwf_alloc_real(2 * length), fftwf_free),
        bins_(fftwf_alloc_real(2 * length), fftwf_free),
        forward_(plan(signal_, bins_, FFTW_FORWARD), fftwf_destroy_plan),
        inverse_(plan(bins_, signal_, FFTW_BACKWARD), fftwf_destroy_plan) {
    std::fill_n(signal_.get(), 2 * length, 0.0F);
    for (Index j = 0; j < workload.taps; ++j) {
      const Index at = detail::modulo(-j - (whole_ ? workload.lags.first : 0), length);
      signal_.get()[2 * at] += filter[j] / static_cast<float>(length);
    }
    fftwf_execute(forward_.get());
    spectrum_.assign(bins_.get(), bins_.get() + 2 * length);
  }

  /// Times the likely lengths on the first traces.
  static std::unique_ptr<FftwCorrelator> fastest(const Workload& workload,
                                                 const std::vector<float>& filter,
                                                 const float* traces, float* results) {
    std::unique_ptr<FftwCorrelator> best;
    double best_seconds = 0;
    for (const int length : candidate_lengths(workload)) {
      auto rival = std::make_unique<FftwCorrelator>(workload, filter, length);
      const double seconds = race({[&] { rival->run(traces, results, 32); }}, 7)[0];
      if (best && seconds >= best_seconds) continue;
      best = std::move(rival);
      best_seconds = seconds;
    }
    return best;
  }

  int length() const { return length_; }

  /// `count` is even.
  void run(const float* traces, float* results, Index count) const {
    const Index samples = workload_.samples;
    const Index lags = workload_.lags.count();
    const Index hop = whole_ ? lags : length_ - workload_.taps + 1;
    float* signal = signal_.get();
    for (; count > 0; count -= 2, traces += 2 * samples, results += 2 * lags) {
      for (Index first = 0; first < lags; first += hop) {
        const Index start = whole_ ? 0 : workload_.lags.first + first;
        const Index begin = std::max<Index>(0, -start);
        const Index end = std::min<Index>(length_, samples - start);
        std::fill_n(signal, 2 * begin, 0.0F);
        interleave(traces + start + begin, traces + samples + start + begin, end - begin,
                   signal + 2 * begin);
        std::fill(signal + 2 * end, signal + 2 * length_, 0.0F);
        fftwf_execute(forward_.get());
        multiply_pairs(spectrum_.data(), length_, bins_.get());
        fftwf_execute(inverse_.get());
        separate(signal, std::min(hop, lags - first), results + first, results + lags + first);
      }
    }
  }

 private:
  using Buffer = std::unique_ptr<float, void (*)(void*)>;
  using Plan = std::unique_ptr<fftwf_plan_s, void (*)(fftwf_plan)>;

  static Index shortest_whole(const Workload& w) {
    return w.circular ? w.samples : std::max(w.samples - w.lags.first, w.lags.last + w.taps);
  }

  // The two shortest 5-smooth multiples of 32, the next 2^k and 3 x 2^k, and short powers of two.
  static std::vector<int> candidate_lengths(const Workload& workload) {
    const int shortest = static_cast<int>(shortest_whole(workload));
    if (workload.circular) return {shortest};
    std::vector<int> lengths;
    for (int length = static_cast<int>(detail::round_up(shortest, 32));; length += 32) {
      int odd = length;
      while (odd % 2 == 0) odd /= 2;
      const bool smooth = (81 * 81 * 625) % odd == 0;
      if (odd <= 3 || (smooth && lengths.size() < 2)) lengths.push_back(length);
      if (odd == 1) break;
    }
    for (int length = 256; length < shortest; length *= 2) {
      if (length > 4 * workload.taps) lengths.push_back(length);
    }
    return lengths;
  }

  fftwf_plan plan(const Buffer& from, const Buffer& to, int sign) const {
    return fftwf_plan_dft_1d(length_, reinterpret_cast<fftwf_complex*>(from.get()),
                             reinterpret_cast<fftwf_complex*>(to.get()), sign,
                             FFTW_MEASURE | FFTW_DESTROY_INPUT);
  }

  Workload workload_;
  int length_;
  bool whole_;
  Buffer signal_;
  Buffer bins_;
  Plan forward_;
  Plan inverse_;
  std::vector<float> spectrum_;
};

}  // namespace lagwise::bench
