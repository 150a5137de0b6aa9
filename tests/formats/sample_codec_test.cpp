#include "cpu/sample_codec.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

namespace lagwise::cpu {
namespace {

constexpr std::endian kOrders[] = {std::endian::big, std::endian::little};

// One byte of padding in front, so that no row is aligned.
std::vector<std::byte> store(const std::vector<std::uint64_t>& words, SampleEncoding encoding) {
  const Index width = bytes_of(encoding.type);
  std::vector<std::byte> bytes(1);
  for (const std::uint64_t word : words) {
    for (Index i = 0; i < width; ++i) {
      bytes.push_back(
          std::byte(word >> 8 * (encoding.order == std::endian::big ? width - 1 - i : i)));
    }
  }
  return bytes;
}

std::vector<std::uint64_t> random_words(Index count, Index width) {
  std::mt19937_64 random(count);
  std::vector<std::uint64_t> words(count);
  for (std::uint64_t& word : words) word = random() >> (64 - 8 * width);
  return words;
}

long double meaning_of(std::uint64_t word, SampleType type) {
  if (type == SampleType::ibm32) {
    const long double size =
        std::ldexp(word % (1 << 24) / 16777216.0L, 4 * (static_cast<int>(word >> 24 & 127) - 64));
    return word >> 31 != 0 ? -size : size;
  }
  if (type == SampleType::float32) return std::bit_cast<float>(static_cast<std::uint32_t>(word));
  if (type == SampleType::float64) return std::bit_cast<double>(word);
  const int bits = 8 * bytes_of(type);
  const bool is_negative = type <= SampleType::int64 && word >> (bits - 1) != 0;
  return word - (is_negative ? std::ldexp(1.0L, bits) : 0);
}

class Codec : public testing::TestWithParam<InstructionSet> {
 protected:
  template <class T>
  std::vector<T> decode(const std::vector<std::uint64_t>& words, SampleEncoding encoding) {
    std::vector<T> values(words.size() + 1, 7);
    SampleCodec(encoding, GetParam())
        .decode(store(words, encoding).data() + 1, std::span(values).first(words.size()));
    EXPECT_EQ(values.back(), 7) << "wrote past the row";
    values.pop_back();
    return values;
  }

  template <class T>
  void expect_nearest(const std::vector<std::uint64_t>& words, SampleEncoding encoding) {
    const std::vector<T> values = decode<T>(words, encoding);
    for (std::size_t i = 0; i < words.size(); ++i) {
      const T expected = static_cast<T>(meaning_of(words[i], encoding.type));
      ASSERT_TRUE(values[i] == expected || (std::isnan(values[i]) && std::isnan(expected)))
          << "type " << static_cast<int>(encoding.type) << ", word " << std::hex << words[i];
    }
  }

  template <class T>
  std::vector<std::byte> encode(const std::vector<T>& values, SampleEncoding encoding) {
    std::vector<std::byte> bytes(values.size() * bytes_of(encoding.type) + 2);
    SampleCodec(encoding, GetParam()).encode(values, bytes.data() + 1);
    EXPECT_EQ(bytes.back(), std::byte{}) << "wrote past the row";
    bytes.pop_back();
    return bytes;
  }
};

TEST_P(Codec, DecodesEveryTypeToTheNearestValue) {
  for (int code = 0; code <= static_cast<int>(SampleType::uint64); ++code) {
    const auto type = static_cast<SampleType>(code);
    if (type == SampleType::float16) continue;
    for (const std::endian order : kOrders) {
      for (const Index count : {0, 1, 3, 4, 7, 8, 15, 16, 17, 33, 20001}) {
        expect_nearest<float>(random_words(count, bytes_of(type)), {type, order});
        expect_nearest<double>(random_words(count, bytes_of(type)), {type, order});
      }
    }
  }
}

TEST_P(Codec, DecodesUnnormalisedIbmWords) {
  EXPECT_EQ(decode<float>({0x41100000, 0x42010000, 0x46000001, 0x7F000000, 0xC276A000},
                          {SampleType::ibm32, std::endian::big}),
            (std::vector<float>{1, 1, 1, 0, -118.625}));
}

TEST_P(Codec, DecodesHalfPrecision) {
  EXPECT_EQ(decode<float>({0x3C00, 0xC100, 0x0001, 0x7BFF, 0x7C00}, {SampleType::float16}),
            (std::vector<float>{1, -2.5, 0x1p-24, 65504, INFINITY}));
}

TEST_P(Codec, EncodesIeeeBitForBit) {
  for (const std::endian order : kOrders) {
    for (const Index count : {0, 1, 5, 16, 37, 2500}) {
      std::vector<float> floats;
      std::vector<double> doubles;
      std::vector<std::uint64_t> float_words;
      std::vector<std::uint64_t> double_words;
      for (Index i = 0; i < count; ++i) {
        double_words.push_back(std::bit_cast<std::uint64_t>(doubles.emplace_back(std::sin(i))));
        float_words.push_back(std::bit_cast<std::uint32_t>(floats.emplace_back(doubles.back())));
      }
      const SampleEncoding narrow{SampleType::float32, order};
      const SampleEncoding wide{SampleType::float64, order};
      EXPECT_EQ(encode(floats, narrow), store(float_words, narrow));
      EXPECT_EQ(encode(doubles, narrow), store(float_words, narrow));
      EXPECT_EQ(encode(doubles, wide), store(double_words, wide));
    }
  }
}

TEST_P(Codec, EncodesTheNearestNormalisedIbmWord) {
  const SampleEncoding ibm{SampleType::ibm32, std::endian::big};
  EXPECT_EQ(encode<float>({1, -118.625, 0, 1e-42F}, ibm),
            store({0x41100000, 0xC276A000, 0, 0}, ibm));

  std::vector<float> values = decode<float>(random_words(20001, 4), {SampleType::float32});
  std::erase_if(values, [](float value) { return !std::isnormal(value); });
  const std::vector<std::byte> bytes = encode(values, ibm);
  std::vector<double> back(values.size());
  SampleCodec(ibm, GetParam()).decode(bytes.data() + 1, back);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const int exponent = std::to_integer<int>(bytes[1 + 4 * i]) & 127;
    ASSERT_LE(std::abs(back[i] - values[i]), std::ldexp(0.5, 4 * exponent - 280)) << values[i];
    ASSERT_GE(std::to_integer<int>(bytes[2 + 4 * i]), 16) << values[i];
  }
}

TEST_P(Codec, ValuesThatAreNotFiniteStaySoThroughIbm) {
  const SampleEncoding ibm{SampleType::ibm32, std::endian::big};
  std::vector<float> values{NAN, INFINITY, -INFINITY};
  SampleCodec(ibm, GetParam()).decode(encode(values, ibm).data() + 1, values);
  for (const float value : values) EXPECT_FALSE(std::isfinite(value));
}

TEST_P(Codec, FindsOneBadSampleAnywhere) {
  for (Index count = 1; count < 50; ++count) {
    std::vector<float> row(count, -std::numeric_limits<float>::max());
    EXPECT_TRUE(all_finite(row, GetParam()));
    for (Index i = 0; i < count; ++i) {
      row[i] = i % 2 == 0 ? NAN : -INFINITY;
      ASSERT_FALSE(all_finite(row, GetParam())) << i << " of " << count;
      row[i] = 0;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Codec, testing::ValuesIn(supported_instruction_sets()),
                         [](const auto& test) { return name_of(test.param); });

}  // namespace
}  // namespace lagwise::cpu
