#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "lagwise/shape.hpp"

namespace lagwise::formats {

/// The fields of a header. Positions count from 1, as in the standards. A field that does not lie
/// wholly within the bytes is 0, so a header that is short or absent states nothing.
class Fields {
 public:
  Fields() = default;
  explicit Fields(std::span<const std::byte> bytes, std::endian order = std::endian::big)
      : bytes_(bytes), order_(order) {}

  Index size() const { return std::ssize(bytes_); }
  int byte(Index position) const { return static_cast<int>(bits(position, 1)); }
  /// Unsigned, of up to 7 bytes.
  Index number(Index position, int width) const {
    return static_cast<Index>(bits(position, width));
  }
  Index signed_number(Index position, int width) const {
    const int spare = 64 - 8 * width;
    return static_cast<Index>(bits(position, width) << spare) >> spare;
  }
  float float32(Index position) const {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits(position, 4)));
  }
  double float64(Index position) const { return std::bit_cast<double>(bits(position, 8)); }

  /// As many of these bytes as there are.
  Fields part(Index position, Index width) const {
    const Index begin = std::min(position - 1, size());
    return Fields(bytes_.subspan(begin, std::min(width, size() - begin)), order_);
  }
  std::string_view text(Index position, Index width) const {
    const std::span<const std::byte> bytes = part(position, width).bytes_;
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

 private:
  std::uint64_t bits(Index position, int width) const {
    if (position - 1 + width > size()) return 0;
    const std::byte* first = bytes_.data() + position - 1;
    const bool is_big = order_ == std::endian::big;
    std::uint64_t value = 0;
    for (int i = 0; i < width; ++i) {
      value |= std::to_integer<std::uint64_t>(first[i]) << 8 * (is_big ? width - 1 - i : i);
    }
    return value;
  }

  std::span<const std::byte> bytes_;
  std::endian order_ = std::endian::big;
};

/// A header's text without the blanks round it, and with blanks for what is not printable ASCII.
inline std::string printable(std::string_view text) {
  std::string plain(text);
  std::ranges::replace_if(plain, [](char letter) { return letter < ' ' || letter > '~'; }, ' ');
  plain.erase(plain.find_last_not_of(' ') + 1);
  return plain.erase(0, plain.find_first_not_of(' '));
}

}  // namespace lagwise::formats
