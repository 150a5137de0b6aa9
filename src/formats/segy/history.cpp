#include "formats/segy/history.hpp"

#include <algorithm>
#include <optional>

#include "formats/segy/text_header.hpp"

namespace lagwise::formats::segy {
namespace {

namespace field = binary_field;

constexpr std::string_view kStanza = "((Lagwise: History ver 1.0))";
constexpr std::size_t kWidth = kCardLength - kLabelLength;

std::vector<std::string> wrap(std::string rest) {
  // Readers take two brackets for the start of a stanza, which a user's words must not be.
  if (mentions(std::as_bytes(std::span(rest)), "((")) {
    std::ranges::replace(rest, '(', '[');
    std::ranges::replace(rest, ')', ']');
  }
  std::vector<std::string> cards;
  while (rest.size() > kWidth) {
    const std::size_t space = rest.rfind(' ', kWidth);
    const std::size_t end = space != std::string::npos && space > kWidth / 2 ? space : kWidth;
    cards.push_back(rest.substr(0, end));
    rest.replace(0, rest.find_first_not_of(' ', end), 2, ' ');
  }
  cards.push_back(rest);
  return cards;
}

/// It holds no more than its own label, such as "C12".
bool is_free(std::string_view card) {
  const std::size_t label = card.starts_with('C') ? card.find_first_not_of(" 0123456789", 1) : 0;
  return card.find_first_not_of(" \n", std::min<std::size_t>(label, 3)) == std::string_view::npos;
}

/// The first of `count` free cards: after the last one in use if there is room, and else in the
/// first gap. An indented card after that gap would pass for their continuation.
std::optional<int> free_cards(const TextBlock& block, int cards, int count) {
  int next = cards;
  while (next > 0 && is_free(block.card(next - 1))) --next;
  if (next + count <= cards) return next;
  for (int card = 0, free = 0; card + 1 < next; ++card) {
    free = is_free(block.card(card)) ? free + 1 : 0;
    const std::string after = block.card(card + 1);
    if (free >= count && (is_free(after) || !after.substr(kLabelLength).starts_with("  "))) {
      return card + 1 - count;
    }
  }
  return std::nullopt;
}

class History {
 public:
  History(Bytes& bytes, std::endian order)
      : bytes_(bytes), order_(order), is_ebcdic_(is_ebcdic(block_at(0))) {}

  /// The cards of one line stay together.
  void add(const std::vector<std::string>& cards) {
    const TextBlock main{block_at(0), is_ebcdic_};
    std::optional<int> card = free_cards(main, kOpenCards, static_cast<int>(cards.size()));
    for (const std::string& text : cards) {
      card ? main.set_labelled_card((*card)++, text) : add_extended(text);
    }
  }

 private:
  void add_extended(const std::string& text) {
    const Index end = end_of_stanzas();
    if (end > kFileHeaderBytes) {
      const TextBlock last{block_at(end - kTextHeaderBytes), is_ebcdic_};
      const std::optional<int> card = free_cards(last, kCards, 1);
      if (card && last.card(0).starts_with(kStanza)) return last.set_card(*card, text);
    }
    insert_block(end);
    const TextBlock fresh{block_at(end), is_ebcdic_};
    for (int card = 0; card < kCards; ++card) {
      fresh.set_card(card, card == 0 ? kStanza : (card == 1 ? std::string_view(text) : ""));
    }
  }

  std::span<std::byte> block_at(Index offset) const {
    return std::span(bytes_).subspan(offset, kTextHeaderBytes);
  }

  /// Where the extended headers end, or where the one starts that closes them.
  Index end_of_stanzas() const {
    const int count = HeaderReader(bytes_.data(), order_).get(field::kExtendedTexts);
    Index offset = kFileHeaderBytes;
    for (int block = 0; block != count && offset + kTextHeaderBytes <= std::ssize(bytes_) &&
                        !mentions(block_at(offset), kEndText);
         ++block) {
      offset += kTextHeaderBytes;
    }
    return offset;
  }

  void insert_block(Index offset) {
    bytes_.insert(bytes_.begin() + offset, kTextHeaderBytes, std::byte{});
    const HeaderEditor header(bytes_.data(), order_);
    if (const int count = header.get(field::kExtendedTexts); count != -1) {
      header.set(field::kExtendedTexts, std::max(count, 0) + 1);
    }
    if (!is_revision_2(header)) {
      header.set(field::kMajorRevision, 1);
      header.set(field::kMinorRevision, 0);
    } else if (header.get(field::kFirstTraceOffset) != 0) {
      header.set(field::kFirstTraceOffset, bytes_.size());
    }
  }

  Bytes& bytes_;
  std::endian order_;
  bool is_ebcdic_;
};

}  // namespace

void add_history(Bytes& file_header, std::endian order, const std::vector<std::string>& lines) {
  History history(file_header, order);
  for (const std::string& line : lines) history.add(wrap(line));
}

}  // namespace lagwise::formats::segy
