#include "formats/recorders/packed_samples.hpp"

#include <cmath>

#include "core/integers.hpp"

namespace lagwise::formats {
namespace {

constexpr Index kGroupSamples = 4;
constexpr Index kGroupBytes = 10;

int word_at(const std::byte* bytes, std::endian order) {
  const int first = std::to_integer<int>(bytes[0]);
  const int second = std::to_integer<int>(bytes[1]);
  return order == std::endian::big ? first << 8 | second : second << 8 | first;
}

template <class T>
void unpack_groups(const std::byte* stored, Packing packing, std::endian order,
                   std::span<T> values) {
  const bool is_seg2 = packing == Packing::seg2_binary;
  const int carry = packing == Packing::sercel_binary ? 0 : 1;
  const T unit = is_seg2 ? 1 : 0x1p-15;
  for (Index i = 0; i < std::ssize(values); ++i) {
    const std::byte* group = stored + i / kGroupSamples * kGroupBytes;
    const Index place = i % kGroupSamples;
    const int exponent = word_at(group, order) >> 4 * (is_seg2 ? place : 3 - place) & 15;
    const int word = word_at(group + 2 + 2 * place, order);
    const int fraction = static_cast<std::int16_t>(word) + (word >> 15 & carry);
    values[i] = static_cast<T>(fraction * (1 << exponent)) * unit;
  }
}

// A word is a sign, an exponent and a fraction. Both kinds span a range of gains of about 2^14.
template <int kBytes, bool kIsQuaternary, class T>
void unpack_words(const std::byte* stored, std::span<T> values) {
  constexpr int kExponentBits = kIsQuaternary ? 3 : 2;
  constexpr int kFractionBits = 8 * kBytes - 1 - kExponentBits;
  for (T& value : values) {
    const int word =
        kBytes == 1 ? std::to_integer<int>(*stored) : word_at(stored, std::endian::big);
    const bool is_negative = word >> (8 * kBytes - 1) != 0;
    const int exponent = word >> kFractionBits & ((1 << kExponentBits) - 1);
    const int fraction = (kIsQuaternary && is_negative ? ~word : word) & ((1 << kFractionBits) - 1);
    const int magnitude = fraction << exponent * (kIsQuaternary ? 2 : 4);
    value = static_cast<T>(is_negative ? -magnitude : magnitude) / (1 << kFractionBits);
    stored += kBytes;
  }
}

template <class T>
void unpack(const PackedSamples& format, const std::byte* stored, std::span<T> values) {
  switch (format.packing) {
    case Packing::none:
      return cpu::SampleCodec(format.encoding).decode(stored, values);
    case Packing::quaternary_8:
      return unpack_words<1, true>(stored, values);
    case Packing::quaternary_16:
      return unpack_words<2, true>(stored, values);
    case Packing::hexadecimal_8:
      return unpack_words<1, false>(stored, values);
    case Packing::hexadecimal_16:
      return unpack_words<2, false>(stored, values);
    default:
      return unpack_groups(stored, format.packing, format.encoding.order, values);
  }
}

// Blocks of a fixed size let the compiler use vectors.
template <class T>
void multiply(std::span<T> values, T factor) {
  constexpr std::size_t kBlock = 16;
  if (factor == 1) return;
  for (; values.size() >= kBlock; values = values.subspan(kBlock)) {
    for (T& value : values.template first<kBlock>()) value *= factor;
  }
  for (T& value : values) value *= factor;
}

}  // namespace

Index PackedSamples::group() const {
  using enum Packing;
  return packing == segd_binary || packing == sercel_binary || packing == seg2_binary
             ? kGroupSamples
             : 1;
}

Index PackedSamples::bytes_of(Index samples) const {
  using enum Packing;
  if (packing == none) return samples * cpu::bytes_of(encoding.type);
  if (group() > 1) return detail::divide_up(samples, kGroupSamples) * kGroupBytes;
  return packing == quaternary_8 || packing == hexadecimal_8 ? samples : 2 * samples;
}

void PackedSamples::decode(const std::byte* stored, double factor, std::span<float> values) const {
  unpack(*this, stored, values);
  multiply(values, static_cast<float>(factor));
}

void PackedSamples::decode(const std::byte* stored, double factor, std::span<double> values) const {
  unpack(*this, stored, values);
  multiply(values, factor);
}

}  // namespace lagwise::formats
