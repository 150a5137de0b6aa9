#include "formats/segy/text_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace lagwise::formats::segy {
namespace {

// Code page 037, for the printable ASCII characters from the space on.
constexpr std::array<unsigned char, 95> kEbcdic = {
    0x40, 0x5A, 0x7F, 0x7B, 0x5B, 0x6C, 0x50, 0x7D, 0x4D, 0x5D, 0x5C, 0x4E, 0x6B, 0x60, 0x4B, 0x61,
    0xF0, 0xF1, 0xF2, 0xF3, 0xF4, 0xF5, 0xF6, 0xF7, 0xF8, 0xF9, 0x7A, 0x5E, 0x4C, 0x7E, 0x6E, 0x6F,
    0x7C, 0xC1, 0xC2, 0xC3, 0xC4, 0xC5, 0xC6, 0xC7, 0xC8, 0xC9, 0xD1, 0xD2, 0xD3, 0xD4, 0xD5, 0xD6,
    0xD7, 0xD8, 0xD9, 0xE2, 0xE3, 0xE4, 0xE5, 0xE6, 0xE7, 0xE8, 0xE9, 0xBA, 0xE0, 0xBB, 0xB0, 0x6D,
    0x79, 0x81, 0x82, 0x83, 0x84, 0x85, 0x86, 0x87, 0x88, 0x89, 0x91, 0x92, 0x93, 0x94, 0x95, 0x96,
    0x97, 0x98, 0x99, 0xA2, 0xA3, 0xA4, 0xA5, 0xA6, 0xA7, 0xA8, 0xA9, 0xC0, 0x4F, 0xD0, 0xA1};

char printable(char character) { return character >= ' ' && character <= '~' ? character : '?'; }

/// Each code as ASCII, with a new line for every kind of line end, and 0 for what is not text.
using Table = std::array<char, 256>;

constexpr Table make_table(bool is_ebcdic) {
  Table table = {};
  for (char character = ' '; character <= '~'; ++character) {
    table[is_ebcdic ? kEbcdic[character - ' '] : static_cast<unsigned char>(character)] = character;
  }
  if (is_ebcdic) {
    table[0x0D] = ' ';
    table[0x15] = table[0x25] = '\n';
  } else {
    table['\t'] = table['\v'] = table['\f'] = table['\r'] = ' ';
    table['\n'] = '\n';
  }
  return table;
}

constexpr std::array kTables = {make_table(false), make_table(true)};

char decode(std::byte code, bool is_ebcdic) {
  return kTables[is_ebcdic ? 1 : 0][std::to_integer<int>(code)];
}

/// In the better of the two codes.
Index count_text(std::span<const std::byte> bytes) {
  const auto count = [&](bool is_ebcdic) {
    return std::ranges::count_if(bytes,
                                 [&](std::byte code) { return decode(code, is_ebcdic) != 0; });
  };
  return std::max(count(false), count(true));
}

/// In capitals, without spaces.
std::string squeezed(std::span<const std::byte> text, bool is_ebcdic) {
  std::string letters;
  for (const std::byte code : text) {
    const char letter = decode(code, is_ebcdic);
    if (letter != ' ') letters += static_cast<char>(std::toupper(letter));
  }
  return letters;
}

}  // namespace

bool mentions(std::span<const std::byte> text, std::string_view phrase) {
  const std::string wanted = squeezed(std::as_bytes(std::span(phrase)), false);
  return squeezed(text, false).find(wanted) != std::string::npos ||
         squeezed(text, true).find(wanted) != std::string::npos;
}

bool looks_like_text(std::span<const std::byte> block) {
  while (!block.empty() && block.back() == std::byte{}) block = block.first(block.size() - 1);
  return 10 * count_text(block) > 9 * std::ssize(block);
}

bool is_all_text(std::span<const std::byte> bytes) {
  return count_text(bytes) == std::ssize(bytes);
}

bool is_ebcdic(std::span<const std::byte> block) {
  const auto words = [&](bool as_ebcdic) {
    return std::ranges::count_if(block, [&](std::byte code) {
      return decode(code, as_ebcdic) == ' ' || std::isalnum(decode(code, as_ebcdic)) != 0;
    });
  };
  return words(true) >= words(false);
}

std::string read_text_header(std::span<const std::byte> block) {
  const bool as_ebcdic = is_ebcdic(block);
  std::string decoded;
  for (const std::byte code : block) {
    decoded += decode(code, as_ebcdic) == 0 ? ' ' : decode(code, as_ebcdic);
  }
  std::string_view rest = decoded;
  std::string text;
  while (!rest.empty()) {
    const std::string_view card = rest.substr(0, std::min(rest.find('\n'), kCardLength));
    rest.remove_prefix(card.size() + (rest.substr(card.size()).starts_with('\n') ? 1 : 0));
    text += fmt::format("{}\n", card.substr(0, card.find_last_not_of(' ') + 1));
  }
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

Bytes make_text_header(const std::vector<std::string>& lines, int revision) {
  std::vector<std::string> cards = lines;
  cards.resize(kOpenCards);
  cards.emplace_back(revision == 2 ? "SEG-Y_REV2.0" : "SEG Y REV1");
  cards.emplace_back("END TEXTUAL HEADER");
  Bytes text(kCards * kCardLength);
  for (int card = 0; card < kCards; ++card) {
    TextBlock{text}.set_labelled_card(card, cards[card]);
  }
  return text;
}

std::string TextBlock::card(int index) const {
  std::string text;
  for (const std::byte code : bytes.subspan(index * kCardLength, kCardLength)) {
    const char letter = decode(code, is_ebcdic);
    text += letter != 0 ? letter : (code == std::byte{} ? ' ' : '?');
  }
  return text;
}

void TextBlock::set_labelled_card(int index, std::string_view text) const {
  set_card(index, fmt::format("C{:2} {}", index + 1, text));
}

void TextBlock::set_card(int index, std::string_view text) const {
  for (std::size_t i = 0; i < kCardLength; ++i) {
    std::byte& code = bytes[index * kCardLength + i];
    // Some headers end each card with a new line.
    if (i >= text.size() && i + 1 == kCardLength && decode(code, is_ebcdic) == '\n') break;
    const char letter = i < text.size() ? printable(text[i]) : ' ';
    code = static_cast<std::byte>(is_ebcdic ? kEbcdic[letter - ' '] : letter);
  }
}

}  // namespace lagwise::formats::segy
