#include "cpu/sample_codec.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

#include "cpu/sample_codec_vector.hpp"

namespace lagwise::cpu {
namespace {

// Written as one expression, which compilers turn into a load and a byte swap.
template <bool kBigEndian, std::size_t... kByte>
std::uint64_t load_bits(const std::byte* bytes, std::index_sequence<kByte...>) {
  constexpr std::size_t kLast = sizeof...(kByte) - 1;
  return (... |
          (static_cast<std::uint64_t>(bytes[kByte]) << 8 * (kBigEndian ? kLast - kByte : kByte)));
}

template <int kBytes, class T, class Convert>
void decode_each(const std::byte* stored, std::endian order, std::span<T> values, Convert convert) {
  constexpr std::make_index_sequence<kBytes> kEachByte;
  for (T& value : values) {
    value =
        static_cast<T>(convert(order == std::endian::big ? load_bits<true>(stored, kEachByte)
                                                         : load_bits<false>(stored, kEachByte)));
    stored += kBytes;
  }
}

template <int kBytes, class T>
void decode_integers(const std::byte* stored, std::endian order, bool is_signed,
                     std::span<T> values) {
  constexpr int kSpareBits = 64 - 8 * kBytes;
  decode_each<kBytes>(stored, order, values, [is_signed](std::uint64_t bits) {
    return is_signed ? static_cast<T>(static_cast<std::int64_t>(bits << kSpareBits) >> kSpareBits)
                     : static_cast<T>(bits);
  });
}

double from_ibm(std::uint64_t bits) {
  const std::uint64_t exponent = 4 * (bits >> 24 & 0x7F) + 1023 - 280;
  const auto signed_power = std::bit_cast<double>(bits >> 31 << 63 | exponent << 52);
  return static_cast<std::int32_t>(bits & 0xFFFFFF) * signed_power;
}

double from_float16(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const int fraction = static_cast<int>(bits & 1023);
  double magnitude = std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  if (exponent == 31) {
    magnitude = fraction == 0 ? std::numeric_limits<double>::infinity()
                              : std::numeric_limits<double>::quiet_NaN();
  }
  return (bits >> 15) != 0 ? -magnitude : magnitude;
}

template <class T>
void decode_scalars(SampleEncoding encoding, const std::byte* stored, std::span<T> values) {
  using enum SampleType;
  const auto [type, order] = encoding;
  switch (type) {
    case ibm32:
      return decode_each<4>(stored, order, values, [](auto bits) { return from_ibm(bits); });
    case float16:
      return decode_each<2>(stored, order, values, from_float16);
    case float32:
      return decode_each<4>(stored, order, values, [](std::uint64_t bits) {
        return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
      });
    case float64:
      return decode_each<8>(stored, order, values,
                            [](std::uint64_t bits) { return std::bit_cast<double>(bits); });
    case int8:
    case uint8:
      return decode_integers<1>(stored, order, type == int8, values);
    case int16:
    case uint16:
      return decode_integers<2>(stored, order, type == int16, values);
    case int24:
    case uint24:
      return decode_integers<3>(stored, order, type == int24, values);
    case int32:
    case uint32:
      return decode_integers<4>(stored, order, type == int32, values);
    case int64:
    case uint64:
      return decode_integers<8>(stored, order, type == int64, values);
  }
}

}  // namespace

Index bytes_of(SampleType type) {
  constexpr Index kBytes[] = {4, 2, 4, 8, 1, 2, 3, 4, 8, 1, 2, 3, 4, 8};
  return kBytes[static_cast<int>(type)];
}

void SampleCodec::decode(const std::byte* stored, std::span<float> values) const {
  if (!decode_vectors(set_, encoding_, stored, values)) decode_scalars(encoding_, stored, values);
}

void SampleCodec::decode(const std::byte* stored, std::span<double> values) const {
  decode_scalars(encoding_, stored, values);
}

void SampleCodec::encode(std::span<const float> values, std::byte* stored) const {
  encode_vectors(set_, encoding_, values, stored);
}

void SampleCodec::encode(std::span<const double> values, std::byte* stored) const {
  if (encoding_.type == SampleType::float64) {
    std::ranges::copy(std::as_bytes(values), stored);
    if (encoding_.order == std::endian::native) return;
    for (std::size_t i = 0; i < values.size(); ++i)
      std::reverse(stored + 8 * i, stored + 8 * i + 8);
    return;
  }
  std::array<float, 1024> narrowed;
  for (std::size_t first = 0; first < values.size(); first += narrowed.size()) {
    const std::size_t count = std::min(narrowed.size(), values.size() - first);
    std::copy_n(values.data() + first, count, narrowed.begin());
    encode(std::span<const float>(narrowed.data(), count), stored + 4 * first);
  }
}

bool all_finite(std::span<const double> values, InstructionSet) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

}  // namespace lagwise::cpu
