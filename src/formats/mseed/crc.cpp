#include "formats/mseed/crc.hpp"

#include <array>
#include <cstdint>

#include "formats/recorders/fields.hpp"

namespace lagwise::formats::mseed {
namespace {

constexpr std::size_t kStep = 8;
using Table = std::array<std::uint32_t, 256>;

/// Table k gives what a byte adds to the remainder once k more bytes have followed it.
constexpr std::array<Table, kStep> kTables = [] {
  constexpr std::uint32_t kCastagnoli = 0x82F63B78;
  std::array<Table, kStep> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (Table& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * kCastagnoli;
      table[byte] = remainder;
    }
  }
  return tables;
}();

std::uint32_t advance(std::uint32_t remainder, std::span<const std::byte> bytes) {
  for (; bytes.size() >= kStep; bytes = bytes.subspan(kStep)) {
    const auto term = [&](std::size_t i, std::uint32_t carried) {
      return kTables[kStep - 1 - i][(std::to_integer<std::uint32_t>(bytes[i]) ^ carried) & 0xFF];
    };
    remainder = (term(4, 0) ^ term(5, 0) ^ term(6, 0) ^ term(7, 0)) ^
                (term(0, remainder) ^ term(1, remainder >> 8)) ^
                (term(2, remainder >> 16) ^ term(3, remainder >> 24));
  }
  for (const std::byte byte : bytes) {
    remainder =
        remainder >> 8 ^ kTables[0][(remainder ^ std::to_integer<std::uint32_t>(byte)) & 0xFF];
  }
  return remainder;
}

}  // namespace

bool has_right_crc(std::span<const std::byte> record) {
  // The CRC's own field counts as zeros.
  constexpr std::array<std::byte, 4> kZeros{};
  const std::uint32_t crc =
      ~advance(advance(advance(~0U, record.first(28)), kZeros), record.subspan(32));
  return crc == Fields(record, std::endian::little).number(29, 4);
}

}  // namespace lagwise::formats::mseed
