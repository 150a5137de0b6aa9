#include "cpu/channels/score_routines.hpp"

#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/channels/score_routines.cpp"
#include <hwy/foreach_target.h>

#include "cpu/complex_vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void invert_roots(T* values, Index count) {
  constexpr Tag<T> d;
  for (Index i = 0; i < count; i += kLanes<T>) {
    hn::Store(hn::Div(splat<T>(1), hn::Sqrt(hn::Load(d, values + i))), d, values + i);
  }
}

template <class T>
T normalise(T* sums, const T* weights, Index count) {
  constexpr Tag<T> d;
  Vec<T> peaks = hn::Zero(d);
  for (Index i = 0; i < count; i += kLanes<T>) {
    const Vec<T> product = hn::Mul(hn::Load(d, sums + i), hn::Load(d, weights + i));
    const Vec<T> score = hn::Min(hn::Max(product, splat<T>(-1)), splat<T>(1));
    hn::Store(score, d, sums + i);
    peaks = hn::Max(peaks, hn::Abs(score));
  }
  return hn::GetLane(hn::MaxOfLanes(d, peaks));
}

template <class T>
ScoreRoutines<T> list_score_routines() {
  return {invert_roots<T>, normalise<T>};
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {

template <class T>
ScoreRoutines<T> score_routines(InstructionSet set) {
  return LAGWISE_FOR_INSTRUCTION_SET(set, list_score_routines<T>)();
}

template ScoreRoutines<float> score_routines(InstructionSet);
template ScoreRoutines<double> score_routines(InstructionSet);

}  // namespace lagwise::cpu
#endif
