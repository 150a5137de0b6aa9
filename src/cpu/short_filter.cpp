#include "cpu/short_filter.hpp"

#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/short_filter.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <int kVectors, class Tag, class T>
HWY_INLINE void filter_vectors(Tag tag, const T* samples, std::span<const T> taps, T* results) {
  hn::Vec<Tag> sums[kVectors];
#pragma GCC unroll 8
  for (auto& sum : sums) sum = hn::Zero(tag);
  for (const T tap : taps) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      sums[v] =
          hn::MulAdd(hn::Set(tag, tap), hn::LoadU(tag, samples + v * hn::Lanes(tag)), sums[v]);
    }
    ++samples;
  }
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[v], tag, results + v * hn::Lanes(tag));
}

}  // namespace

template <class T>
void filter_directly(const T* samples, std::span<const T> taps, std::span<T> results) {
  constexpr int kVectors = 8;
  const hn::ScalableTag<T> tag;
  const std::size_t lanes = hn::Lanes(tag);
  std::size_t k = 0;
  for (; k + kVectors * lanes <= results.size(); k += kVectors * lanes) {
    filter_vectors<kVectors>(tag, samples + k, taps, &results[k]);
  }
  for (; k + lanes <= results.size(); k += lanes) {
    filter_vectors<1>(tag, samples + k, taps, &results[k]);
  }
  for (; k < results.size(); ++k) {
    filter_vectors<1>(hn::CappedTag<T, 1>(), samples + k, taps, &results[k]);
  }
}

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {

template <class T>
void apply_short_filter(const T* samples, std::span<const T> taps, std::span<T> results,
                        InstructionSet set) {
  (LAGWISE_FOR_INSTRUCTION_SET(set, filter_directly<T>))(samples, taps, results);
}

template void apply_short_filter(const float*, std::span<const float>, std::span<float>,
                                 InstructionSet);
template void apply_short_filter(const double*, std::span<const double>, std::span<double>,
                                 InstructionSet);

}  // namespace lagwise::cpu
#endif
