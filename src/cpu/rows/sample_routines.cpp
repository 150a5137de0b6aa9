#include "cpu/rows/sample_routines.hpp"

#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/rows/sample_routines.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <type_traits>

#include "cpu/fft/interleaved-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void split(const T* samples, Index count, T* real, T* imag) {
  Index i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    const Cx<T> values = load_interleaved(kLanes<T>, samples + 2 * i);
    hn::StoreU(values.re, Tag<T>(), real + i);
    hn::StoreU(values.im, Tag<T>(), imag + i);
  }
  for (; i < count; ++i) {
    real[i] = samples[2 * i];
    imag[i] = samples[2 * i + 1];
  }
}

template <class T>
void join(const T* real, const T* imag, Index count, T* samples) {
  Index i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    store_interleaved<T>(kLanes<T>, {hn::LoadU(Tag<T>(), real + i), hn::LoadU(Tag<T>(), imag + i)},
                         samples + 2 * i);
  }
  for (; i < count; ++i) {
    samples[2 * i] = real[i];
    samples[2 * i + 1] = imag[i];
  }
}

// Kahan's sum in each lane.
template <class T>
struct LaneSums {
  HWY_INLINE void add(Vec<T> term) {
    const Vec<T> corrected = hn::Add(term, error);
    const Vec<T> next = hn::Add(sum, corrected);
    error = hn::Sub(corrected, hn::Sub(next, sum));
    sum = next;
  }

  Vec<T> sum;
  Vec<T> error;
};

// Complex parts stay interleaved. Like parts multiply in `straight`, and unlike ones in `crossed`.
template <class T, int Parts>
std::complex<T> dot(const T* samples, const T* taps, Index count) {
  constexpr Tag<T> d;
  constexpr Index kWidth = kLanes<T>;
  LaneSums<T> straight{hn::Zero(d), hn::Zero(d)}, crossed = straight;
  constexpr int kHalfChunk = 8;
  const Index end = Parts * count;
  // Memory is faster with more streams, so a chunk is half from here and half from this far on.
  const Index half = end / (2 * kHalfChunk * kWidth) * (kHalfChunk * kWidth);
  const auto add = [&](auto vectors, const T* x, const T* h) LAGWISE_INLINE_LAMBDA {
    Vec<T> like[4], unlike[4];
    unroll<4>([&](int j) LAGWISE_INLINE_LAMBDA { like[j] = unlike[j] = hn::Zero(d); });
    unroll<vectors>([&](int j) LAGWISE_INLINE_LAMBDA {
      const Index at = j / kHalfChunk * half + j % kHalfChunk * kWidth;
      const Vec<T> a = hn::LoadU(d, x + at), b = hn::LoadU(d, h + at);
      like[j % 4] = hn::MulAdd(a, b, like[j % 4]);
      if (Parts == 2) unlike[j % 4] = hn::MulAdd(a, hn::Reverse2(d, b), unlike[j % 4]);
    });
    straight.add(hn::Add(hn::Add(like[0], like[1]), hn::Add(like[2], like[3])));
    if (Parts == 2)
      crossed.add(hn::Add(hn::Add(unlike[0], unlike[1]), hn::Add(unlike[2], unlike[3])));
  };
  for (Index i = 0; i < half; i += kHalfChunk * kWidth) {
    add(std::integral_constant<int, 2 * kHalfChunk>(), samples + i, taps + i);
  }
  Index i = 2 * half;
  for (; i + kWidth <= end; i += kWidth)
    add(std::integral_constant<int, 1>(), samples + i, taps + i);
  if (i < end) {
    T x[kWidth] = {}, h[kWidth] = {};
    std::copy(samples + i, samples + end, x);
    std::copy(taps + i, taps + end, h);
    add(std::integral_constant<int, 1>(), x, h);
  }
  const Vec<T> imag = hn::OddEven(crossed.sum, hn::Neg(crossed.sum));
  return {hn::GetLane(hn::SumOfLanes(d, straight.sum)), hn::GetLane(hn::SumOfLanes(d, imag))};
}

template <class T>
SampleRoutines<T> list_sample_routines() {
  return {split<T>, join<T>, {dot<T, 1>, dot<T, 2>}};
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {

template <class T>
SampleRoutines<T> sample_routines(InstructionSet set) {
  return LAGWISE_FOR_INSTRUCTION_SET(set, list_sample_routines<T>)();
}

template SampleRoutines<float> sample_routines(InstructionSet);
template SampleRoutines<double> sample_routines(InstructionSet);

}  // namespace lagwise::cpu
#endif
