#include "formats/segy/user_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.hpp"
#include "formats/segy/trace_header.hpp"
#include "formats/text/text_table.hpp"

namespace lagwise::formats::segy {
namespace {

bool says(std::string_view line, std::string_view phrase) {
  return mentions(std::as_bytes(std::span(line)), phrase);
}

/// A client's form usually has the labels already.
std::string_view without_label(std::string_view line, Index row) {
  const Index card = row + 1;
  for (const std::string& label :
       {fmt::format("C{:2}", card), fmt::format("C{:02}", card), fmt::format("C{}", card)}) {
    if (line != label && !line.starts_with(label + ' ')) continue;
    line.remove_prefix(std::min(label.size() + 1, line.size()));
    break;
  }
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

/// Such as "C 1" or "C01", which no ordinary text starts with.
bool has_early_label(std::string_view text) {
  return text.size() >= 3 && text[0] == 'C' && (text[1] == ' ' || text[1] == '0') &&
         text[2] >= '1' && text[2] <= '9' && (text.size() == 3 || text[3] == ' ');
}

bool is_closing_card(std::string_view text, Index row) {
  constexpr std::size_t kLongest = 20;
  if (text.size() > kLongest) return false;
  if (row == kOpenCards) return says(text, "SEG") && says(text, "REV");
  return row == kOpenCards + 1 && text.starts_with("END ");
}

std::vector<std::string> read_cards(const std::string& path, Index most) {
  ByteInput input(path);
  const TextTable file(input);
  std::vector<std::string> cards;
  for (Index row = 0; row < file.rows(); ++row) {
    const std::string_view line = file.line(row);
    const auto odd = std::ranges::find_if(line, [](char code) { return code < ' ' || code > '~'; });
    if (odd != line.end()) {
      file.refuse(row, "`text-header` takes only printable ASCII; replace the {} in column {}",
                  *odd == '\t' ? "tab" : "character", odd - line.begin() + 1);
    }
    const std::string_view text = without_label(line, row);
    if (text.size() == line.substr(0, line.find_last_not_of(' ') + 1).size() &&
        has_early_label(text)) {
      file.refuse(row,
                  "the label '{}' is not that of card {}; make each line of `text-header` the card "
                  "that it names",
                  text.substr(0, 3), row + 1);
    }
    if (text.empty() || is_closing_card(text, row)) continue;
    if (row >= most) {
      file.refuse(row, "`text-header` has room for {} lines in this file; shorten the text", most);
    }
    if (text.size() > kCardLength - kLabelLength) {
      file.refuse(row,
                  "`text-header` has room for {} characters after a card's label, but this line "
                  "has {}; break it",
                  kCardLength - kLabelLength, text.size());
    }
    if (says(text, kStationCards[0])) {
      file.refuse(row, "that card changes how the traces are read; leave it out of `text-header`");
    }
    cards.resize(row);
    cards.emplace_back(text);
  }
  if (cards.empty()) {
    fail(ErrorCode::bad_data, "{} holds no text; fill it in, or leave out `text-header`",
         file.name());
  }
  return cards;
}

std::vector<std::string> history_in(const TextBlock& header) {
  std::vector<std::string> lines;
  bool is_history = false;
  for (int row = 0; row < kOpenCards; ++row) {
    std::string text = header.card(row).substr(kLabelLength);
    text.erase(text.find_last_not_of(" \n") + 1);
    if (is_history && text.starts_with("  ")) {
      lines.back() += text.substr(1);
      continue;
    }
    is_history = text.starts_with("LAGWISE ") && text != kStationCards[0];
    if (is_history) lines.push_back(std::move(text));
  }
  return lines;
}

}  // namespace

std::vector<std::string> put_user_text(const TextBlock& header, const std::string& path) {
  const std::span stations =
      std::span(kStationCards)
          .first(mentions(header.bytes, kStationCards[0]) ? kStationCards.size() : 0);
  std::vector<std::string> cards = read_cards(path, kOpenCards - std::ssize(stations));
  cards.insert(cards.end(), stations.begin(), stations.end());
  cards.resize(kOpenCards);
  std::vector<std::string> history = history_in(header);
  for (int row = 0; row < kOpenCards; ++row) header.set_labelled_card(row, cards[row]);
  return history;
}

}  // namespace lagwise::formats::segy
