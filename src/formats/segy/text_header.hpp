// SEG-Y's 3200-byte blocks of text, in ASCII or EBCDIC.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/trace_info.hpp"

namespace lagwise::formats::segy {

inline constexpr int kCards = 40;
/// The last two name the revision, and close the header.
inline constexpr int kOpenCards = kCards - 2;
inline constexpr std::size_t kCardLength = 80;
/// Such as "C 1 ".
inline constexpr std::size_t kLabelLength = 4;
/// Closes the extended text headers.
inline constexpr std::string_view kEndText = "((SEG: EndText))";

/// Whether the text holds `phrase`, in any case and with any spacing.
bool mentions(std::span<const std::byte> text, std::string_view phrase);

/// Whether nearly all of the block is text, apart from zeros that pad its end.
bool looks_like_text(std::span<const std::byte> block);
bool is_all_text(std::span<const std::byte> bytes);
/// It is, unless more of it reads as words in ASCII.
bool is_ebcdic(std::span<const std::byte> block);

/// The block's cards as lines of ASCII, with spaces for other codes and nothing blank at the ends.
std::string read_text_header(std::span<const std::byte> block);

/// Forty EBCDIC cards, of which the first hold `lines`.
Bytes make_text_header(const std::vector<std::string>& lines, int revision);

/// A block as cards of 80 characters.
struct TextBlock {
  std::span<std::byte> bytes;
  bool is_ebcdic = true;

  /// As ASCII, with a space for a zero byte and "?" for what is not text.
  std::string card(int index) const;
  void set_card(int index, std::string_view text) const;
  void set_labelled_card(int index, std::string_view text) const;
};

}  // namespace lagwise::formats::segy
