#include "cpu/steim.hpp"

#include "cpu/highway.hpp"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/steim.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kMostDifferences = 8;
/// The count of a code that has no meaning.
constexpr int kUnknown = -1;

/// How a word holds its differences. A product brings one to the top of the word, and a shift
/// brings it down with its sign. Every word takes the same steps, so no branch is mispredicted.
struct alignas(64) Layout {
  std::array<std::int32_t, kMostDifferences> factors{};
  int shift = 0;
  int count = 0;
};

/// `lowest_first` is for whole bytes or pairs in little-endian data, which keep their order.
constexpr Layout layout_of(int count, int bits, bool lowest_first = false) {
  Layout layout{.shift = 32 - bits, .count = count};
  for (int i = 0; i < count; ++i) {
    layout.factors[i] = 1 << (32 - bits * (lowest_first ? i + 1 : count - i));
  }
  return layout;
}

/// By 4 times a word's code, plus its own top two bits.
using Layouts = std::array<Layout, 16>;

constexpr Layouts layouts_of(int level, bool is_little) {
  Layouts layouts;
  for (int top = 0; top < 4; ++top) {
    layouts[4 + top] = layout_of(4, 8, is_little);
    if (level == 1) {
      layouts[8 + top] = layout_of(2, 16, is_little);
      layouts[12 + top] = layout_of(1, 32);
    } else {
      layouts[8 + top] = top == 0 ? Layout{.count = kUnknown} : layout_of(top, 30 / top);
      layouts[12 + top] = top == 3 ? Layout{.count = kUnknown} : layout_of(5 + top, 6 - top);
    }
  }
  return layouts;
}

template <bool kIsLittle>
HWY_INLINE std::uint32_t word_at(const std::byte* frame, Index number) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(frame) + 4 * number;
  return kIsLittle ? bytes[3] << 24 | bytes[2] << 16 | bytes[1] << 8 | bytes[0]
                   : bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

HWY_INLINE void unpack(std::uint32_t word, const Layout& layout, std::int32_t* differences) {
  constexpr hn::CappedTag<std::int32_t, kMostDifferences> kTag;
  const auto words = hn::Set(kTag, static_cast<std::int32_t>(word));
  for (std::size_t i = 0; i < kMostDifferences; i += hn::MaxLanes(kTag)) {
    const auto raised = hn::Mul(words, hn::Load(kTag, layout.factors.data() + i));
    hn::StoreU(hn::ShiftRightSame(raised, layout.shift), kTag, differences + i);
  }
}

/// Running sums, in whole vectors.
HWY_INLINE void integrate(std::int32_t* values, Index count) {
  constexpr hn::Full128<std::int32_t> kTag;
  auto carried = hn::Zero(kTag);
  for (Index i = 0; i < count; i += 4) {
    auto sums = hn::LoadU(kTag, values + i);
    sums = hn::Add(sums, hn::ShiftLeftLanes<1>(kTag, sums));
    sums = hn::Add(sums, hn::ShiftLeftLanes<2>(kTag, sums));
    hn::StoreU(hn::Add(sums, carried), kTag, values + i);
    carried = hn::Add(carried, hn::Broadcast<3>(sums));
  }
}

}  // namespace

template <bool kIsLittle>
SteimResult decode_frames(int level, std::span<const std::byte> frames, Index count,
                          std::int32_t* samples) {
  static constexpr Layouts kLevels[] = {layouts_of(1, kIsLittle), layouts_of(2, kIsLittle)};
  const Layouts& layouts = kLevels[level - 1];
  std::int32_t* next = samples;
  const std::int32_t* const end = samples + count;
  for (Index at = 0; next < end; at += kSteimFrameBytes) {
    if (at + kSteimFrameBytes > std::ssize(frames)) return SteimResult::too_few_samples;
    const std::byte* frame = frames.data() + at;
    // Words 1 and 2 of the first frame are the first sample and the last.
    const Index first_word = at == 0 ? 3 : 1;
    std::uint32_t codes = word_at<kIsLittle>(frame, 0) << 2 * first_word;
    for (Index number = first_word; number < 16; ++number, codes <<= 2) {
      const std::uint32_t word = word_at<kIsLittle>(frame, number);
      const Layout& layout = layouts[codes >> 30 << 2 | word >> 30];
      const int differences = layout.count;
      if (differences == kUnknown) [[unlikely]] {
        if (next < end) return SteimResult::unknown_code;
        break;
      }
      unpack(word, layout, next);
      next += differences;
    }
  }
  // The first difference is from the record before.
  samples[0] = static_cast<std::int32_t>(word_at<kIsLittle>(frames.data(), 1));
  integrate(samples, count);
  return static_cast<std::uint32_t>(samples[count - 1]) == word_at<kIsLittle>(frames.data(), 2)
             ? SteimResult::sound
             : SteimResult::wrong_last_sample;
}

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {

SteimResult decode_steim(int level, std::span<const std::byte> frames, std::endian order,
                         Index count, std::int32_t* samples, InstructionSet set) {
  const auto decode = order == std::endian::little
                          ? LAGWISE_FOR_INSTRUCTION_SET(set, decode_frames<true>)
                          : LAGWISE_FOR_INSTRUCTION_SET(set, decode_frames<false>);
  return decode(level, frames, count, samples);
}

}  // namespace lagwise::cpu
#endif
