#include "cpu/short_filter.hpp"

#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/short_filter.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Taps that lie a whole vector apart use the same loads, most of which cross cache lines.
template <int kVectors, class Tag, class T>
HWY_INLINE void filter_vectors(Tag tag, const T* samples, const T* taps, T* results) {
  constexpr int kLanes = hn::MaxLanes(Tag());
  constexpr int kShared = HWY_MIN(4, kShortFilterTaps / kLanes);
  hn::Vec<Tag> sums[kVectors];
#pragma GCC unroll 8
  for (auto& sum : sums) sum = hn::Zero(tag);
  for (int group = 0; group < kShortFilterTaps; group += kShared * kLanes) {
    for (int j = group; j < group + kLanes; ++j) {
#pragma GCC unroll 12
      for (int load = 0; load < kVectors + kShared - 1; ++load) {
        const auto values = hn::LoadU(tag, samples + j + Index{load} * kLanes);
#pragma GCC unroll 4
        for (int shared = 0; shared < kShared; ++shared) {
          const int v = load - shared;
          if (v < 0 || v >= kVectors) continue;
          sums[v] = hn::MulAdd(hn::Set(tag, taps[j + shared * kLanes]), values, sums[v]);
        }
      }
    }
  }
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[v], tag, results + Index{v} * kLanes);
}

}  // namespace

template <class T>
void filter_directly(const T* samples, const T* taps, std::span<T> results) {
  constexpr int kVectors = 8;
  constexpr std::size_t kAhead = 256;
  const hn::ScalableTag<T> tag;
  const std::size_t lanes = hn::Lanes(tag);
  std::size_t k = 0;
  for (; k + kVectors * lanes <= results.size(); k += kVectors * lanes) {
    // The samples were mostly made long ago, and have left the cache.
    for (std::size_t i = k + kAhead; i < HWY_MIN(k + kAhead + kVectors * lanes, results.size());
         i += 64 / sizeof(T)) {
      hwy::Prefetch(samples + i);
    }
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
void apply_short_filter(const T* samples, const T* taps, std::span<T> results, InstructionSet set) {
  (LAGWISE_FOR_INSTRUCTION_SET(set, filter_directly<T>))(samples, taps, results);
}

template void apply_short_filter(const float*, const float*, std::span<float>, InstructionSet);
template void apply_short_filter(const double*, const double*, std::span<double>, InstructionSet);

}  // namespace lagwise::cpu
#endif
