#include "formats/mseed/steim.hpp"

#include <array>

namespace lagwise::formats::mseed {
namespace {

/// How a word holds its differences. A product brings one to the top of the word, and a shift
/// brings it down with its sign. Every word takes the same steps, so that few branches are missed.
struct Layout {
  std::array<std::uint32_t, 8> factors{};
  int shift = 0;
  int count = 0;
  bool is_unknown = false;
};

/// `in_byte_order`: the differences are whole bytes or pairs, and little-endian data has the first
/// at the word's low end.
constexpr Layout layout_of(int count, int bits, bool in_byte_order = false) {
  Layout layout{.shift = 32 - bits, .count = count};
  for (int i = 0; i < count; ++i) {
    layout.factors[i] = std::uint32_t{1} << (32 - bits * (in_byte_order ? i + 1 : count - i));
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
      layouts[8 + top] = top == 0 ? Layout{.is_unknown = true} : layout_of(top, 30 / top);
      layouts[12 + top] = top == 3 ? Layout{.is_unknown = true} : layout_of(5 + top, 6 - top);
    }
  }
  return layouts;
}

template <bool kIsLittle>
std::uint32_t word_at(const std::byte* frame, int number) {
  const auto byte = [&](int i) {
    return std::to_integer<std::uint32_t>(frame[4 * number + (kIsLittle ? 3 - i : i)]);
  };
  return byte(0) << 24 | byte(1) << 16 | byte(2) << 8 | byte(3);
}

template <bool kIsLittle>
SteimResult decode(int level, std::span<const std::byte> frames, Index count,
                   std::int32_t* samples) {
  static constexpr Layouts kLevels[] = {layouts_of(1, kIsLittle), layouts_of(2, kIsLittle)};
  const Layouts& layouts = kLevels[level - 1];
  std::int32_t* next = samples;
  const std::int32_t* const end = samples + count;
  for (Index at = 0; next < end; at += kFrameBytes) {
    if (at + kFrameBytes > std::ssize(frames)) return SteimResult::too_few_samples;
    const std::byte* frame = frames.data() + at;
    // Words 1 and 2 of the first frame are the first sample and the last.
    const int first_word = at == 0 ? 3 : 1;
    std::uint32_t codes = word_at<kIsLittle>(frame, 0) << 2 * first_word;
    for (int number = first_word; number < 16; ++number, codes <<= 2) {
      const std::uint32_t word = word_at<kIsLittle>(frame, number);
      const Layout& layout = layouts[codes >> 30 << 2 | word >> 30];
      if (layout.is_unknown && next < end) return SteimResult::unknown_code;
      const int shift = layout.shift;
      for (int i = 0; i < 8; ++i) {
        next[i] = static_cast<std::int32_t>(word * layout.factors[i]) >> shift;
      }
      next += layout.count;
    }
  }
  // The first difference is from the record before.
  std::uint32_t value = word_at<kIsLittle>(frames.data(), 1);
  samples[0] = 0;
  for (Index i = 0; i < count; ++i) {
    value += static_cast<std::uint32_t>(samples[i]);
    samples[i] = static_cast<std::int32_t>(value);
  }
  return value == word_at<kIsLittle>(frames.data(), 2) ? SteimResult::sound
                                                       : SteimResult::wrong_last_sample;
}

}  // namespace

SteimResult decode_steim(int level, std::span<const std::byte> frames, std::endian order,
                         Index count, std::int32_t* samples) {
  return order == std::endian::little ? decode<true>(level, frames, count, samples)
                                      : decode<false>(level, frames, count, samples);
}

}  // namespace lagwise::formats::mseed
