#include "cpu/rows/complex_moves.hpp"

#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/rows/complex_moves.cpp"
#include <hwy/foreach_target.h>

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

template <class T>
ComplexMoves<T> list_complex_moves() {
  return {split<T>, join<T>};
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {

template <class T>
ComplexMoves<T> complex_moves(InstructionSet set) {
  return LAGWISE_FOR_INSTRUCTION_SET(set, list_complex_moves<T>)();
}

template ComplexMoves<float> complex_moves(InstructionSet);
template ComplexMoves<double> complex_moves(InstructionSet);

}  // namespace lagwise::cpu
#endif
