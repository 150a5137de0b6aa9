#include "cpu/sample_codec_vector.hpp"

#include "cpu/highway.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sample_codec_vector.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<std::int32_t> kWords;
constexpr hn::Rebind<std::int16_t, decltype(kWords)> kShorts;
constexpr Index kLanes = hn::MaxLanes(kWords);
using Words = hn::Vec<decltype(kWords)>;

constexpr std::int32_t kSignBit = INT32_MIN;
constexpr std::int32_t kExponentBits = 0x7F800000;

HWY_INLINE Words word(std::int32_t value) { return hn::Set(kWords, value); }

HWY_INLINE Words load_words(const std::byte* bytes) {
  const hn::Repartition<std::uint8_t, decltype(kWords)> tag;
  return hn::BitCast(kWords, hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(bytes)));
}

HWY_INLINE void store_words(Words words, std::byte* bytes) {
  const hn::Repartition<std::uint8_t, decltype(kWords)> tag;
  hn::StoreU(hn::BitCast(tag, words), tag, reinterpret_cast<std::uint8_t*>(bytes));
}

// The byte shuffle that takes each word between `order` and the processor's.
HWY_INLINE Words shuffle_for(std::endian order) {
  alignas(16) static constexpr std::int32_t kShuffles[2][4] = {
      {0x03020100, 0x07060504, 0x0B0A0908, 0x0F0E0D0C},
      {0x00010203, 0x04050607, 0x08090A0B, 0x0C0D0E0F}};
  return hn::LoadDup128(kWords, kShuffles[order == std::endian::native ? 0 : 1]);
}

HWY_INLINE Words integers_to_floats(Words integers) {
  return hn::BitCast(kWords, hn::ConvertTo(kFloats, integers));
}

// An IBM word is fraction * 2^(4 exponent - 280). That power may not be a float, so its square
// root is applied twice; only the second product can round. Unnormalised words need no care.
HWY_INLINE Words ibm_to_floats(Words ibm) {
  const auto fraction = hn::ConvertTo(kFloats, hn::And(ibm, word(0x00FFFFFF)));
  const Words root_bits = hn::Sub(hn::And(ibm, word(0x7F000000)), word(13 << 23));
  const auto root = hn::BitCast(kFloats, hn::Max(root_bits, word(1 << 23)));
  const Words magnitude = hn::BitCast(kWords, hn::Mul(hn::Mul(fraction, root), root));
  return hn::Or(magnitude, hn::And(ibm, word(kSignBit)));
}

// The significand loses 0 to 3 bits. It is given the exponent that puts those bits after the
// binary point, and the conversion to an integer rounds them off.
HWY_INLINE Words floats_to_ibm(Words bits) {
  const Words binary = hn::ShiftRight<23>(hn::And(bits, word(kExponentBits)));
  const Words quadrupled = hn::Add(binary, word(133));
  const Words placed = hn::ShiftLeft<23>(hn::Add(hn::And(quadrupled, word(3)), word(147)));
  const Words fraction =
      hn::NearestInt(hn::BitCast(kFloats, hn::Or(hn::And(bits, word(0x007FFFFF)), placed)));
  const Words exponent = hn::ShiftLeft<24>(hn::ShiftRight<2>(quadrupled));
  const Words ibm = hn::Or(hn::Or(fraction, exponent), hn::And(bits, word(kSignBit)));
  return hn::IfThenZeroElse(hn::Eq(binary, word(0)), ibm);
}

// Stores `convert(address of a vector's input)` as 4-byte words, touching nothing past the ends.
template <Index kInputBytes, class Convert>
HWY_INLINE void convert_row(const std::byte* input, Index count, std::byte* output,
                            const Convert& convert) {
  if (count < kLanes) {
    std::byte padded[kLanes * 4] = {};
    std::copy_n(input, count * kInputBytes, padded);
    store_words(convert(padded), padded);
    std::copy_n(padded, count * 4, output);
    return;
  }
  const Index last = count - kLanes;
  for (Index i = 0; i < last; i += kLanes) {
    store_words(convert(input + i * kInputBytes), output + i * 4);
  }
  store_words(convert(input + last * kInputBytes), output + last * 4);
}

// Four samples come from each load of 16 bytes, so the last few go through a copy.
void decode_triples(const std::byte* stored, std::endian order, std::span<float> values) {
  constexpr hn::Full128<std::int32_t> kFour;
  constexpr hn::Full128<float> kFourFloats;
  // Each puts a sample in the top three bytes of a word.
  alignas(16) static constexpr std::int32_t kShuffles[2][4] = {
      {0x02010000, 0x05040300, 0x08070600, 0x0B0A0900},
      {0x00010200, 0x03040500, 0x06070800, 0x090A0B00}};
  const auto shuffle = hn::Load(kFour, kShuffles[order == std::endian::little ? 0 : 1]);
  const auto convert = [&](const std::byte* bytes, float* four) LAGWISE_INLINE_LAMBDA {
    const auto loaded =
        hn::LoadU(hn::Full128<std::uint8_t>(), reinterpret_cast<const std::uint8_t*>(bytes));
    const auto words = hn::ShiftRight<8>(hn::TableLookupBytes(hn::BitCast(kFour, loaded), shuffle));
    hn::StoreU(hn::ConvertTo(kFourFloats, words), kFourFloats, four);
  };
  for (; values.size() >= 6; values = values.subspan(4), stored += 12) {
    convert(stored, values.data());
  }
  std::byte padded[32] = {};
  float last[8];
  std::copy_n(stored, 3 * values.size(), padded);
  convert(padded, last);
  convert(padded + 12, last + 4);
  std::copy_n(last, values.size(), values.begin());
}

}  // namespace

bool decode_row(SampleEncoding encoding, const std::byte* stored, std::span<float> values) {
  const Index count = std::ssize(values);
  std::byte* output = std::as_writable_bytes(values).data();
  const Words shuffle = shuffle_for(encoding.order);
  const auto load = [&](const std::byte* bytes) LAGWISE_INLINE_LAMBDA {
    return hn::TableLookupBytes(load_words(bytes), shuffle);
  };
  switch (encoding.type) {
    case SampleType::float32:
      convert_row<4>(stored, count, output, load);
      return true;
    case SampleType::ibm32:
      convert_row<4>(stored, count, output, [&](const std::byte* bytes) LAGWISE_INLINE_LAMBDA {
        return ibm_to_floats(load(bytes));
      });
      return true;
    case SampleType::int32:
      convert_row<4>(stored, count, output, [&](const std::byte* bytes) LAGWISE_INLINE_LAMBDA {
        return integers_to_floats(load(bytes));
      });
      return true;
    case SampleType::int24:
      decode_triples(stored, encoding.order, values);
      return true;
    case SampleType::int16: {
      // Reversing a widened sample leaves it, in the right order, in the word's upper half.
      const int excess_bits = encoding.order == std::endian::native ? 0 : 16;
      convert_row<2>(stored, count, output, [&](const std::byte* bytes) LAGWISE_INLINE_LAMBDA {
        const hn::Repartition<std::uint8_t, decltype(kShorts)> tag;
        const auto shorts =
            hn::BitCast(kShorts, hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(bytes)));
        const Words ordered = hn::TableLookupBytes(hn::PromoteTo(kWords, shorts), shuffle);
        return integers_to_floats(hn::ShiftRightSame(ordered, excess_bits));
      });
      return true;
    }
    default:
      return false;
  }
}

void encode_row(SampleEncoding encoding, std::span<const float> values, std::byte* stored) {
  const std::byte* input = std::as_bytes(values).data();
  const Words shuffle = shuffle_for(encoding.order);
  const bool ibm = encoding.type == SampleType::ibm32;
  convert_row<4>(input, std::ssize(values), stored,
                 [&](const std::byte* bytes) LAGWISE_INLINE_LAMBDA {
                   const Words bits = load_words(bytes);
                   return hn::TableLookupBytes(ibm ? floats_to_ibm(bits) : bits, shuffle);
                 });
}

bool row_is_finite(std::span<const float> values) {
  const Index count = std::ssize(values);
  if (count < kLanes) {
    return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
  }
  // Adding one to an exponent of all ones carries into the sign bit.
  const auto carry = [&](Index i) LAGWISE_INLINE_LAMBDA {
    const Words bits = hn::BitCast(kWords, hn::LoadU(kFloats, values.data() + i));
    return hn::Add(hn::And(bits, word(kExponentBits)), word(1 << 23));
  };
  Words carries = carry(count - kLanes);
  for (Index i = 0; i < count - kLanes; i += kLanes) carries = hn::Or(carries, carry(i));
  return hn::AllFalse(kWords, hn::Lt(carries, word(0)));
}

}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {

bool decode_vectors(InstructionSet set, SampleEncoding encoding, const std::byte* stored,
                    std::span<float> values) {
  return (LAGWISE_FOR_INSTRUCTION_SET(set, decode_row))(encoding, stored, values);
}

void encode_vectors(InstructionSet set, SampleEncoding encoding, std::span<const float> values,
                    std::byte* stored) {
  (LAGWISE_FOR_INSTRUCTION_SET(set, encode_row))(encoding, values, stored);
}

bool all_finite(std::span<const float> values, InstructionSet set) {
  return (LAGWISE_FOR_INSTRUCTION_SET(set, row_is_finite))(values);
}

}  // namespace lagwise::cpu
#endif
