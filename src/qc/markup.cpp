#include "qc/markup.hpp"

#include <fmt/format.h>
#include <utf8/cpp17.h>

#include <cctype>
#include <cmath>
#include <cstdint>

namespace lagwise::qc {

std::string escaped(std::string_view text) {
  std::string html;
  for (const char32_t code : utf8::utf8to32(utf8::replace_invalid(text))) {
    const bool is_control = (code < U' ' && code != U'\n') || (code >= 0x7F && code < 0xA0);
    if (is_control) {
      html += "&#xFFFD;";
    } else if (std::u32string_view(U"&<>\"'").find(code) != std::u32string_view::npos) {
      html += fmt::format("&#{};", static_cast<int>(code));
    } else {
      utf8::append(code, html);
    }
  }
  return html;
}

std::string wrap(std::string_view tag, std::string_view html) {
  return fmt::format("<{}>{}</{}>", tag, html, tag.substr(0, tag.find(' ')));
}

std::string element(std::string_view tag, std::string_view text) {
  return wrap(tag, escaped(text));
}

std::string section(std::string_view id, std::string_view heading_text, std::string_view html) {
  return fmt::format("<section id='{}'>{}\n{}</section>\n", id, element("h2", heading_text), html);
}

std::string tile(std::string_view value_text, std::string_view label_text, std::string_view style) {
  return wrap(fmt::format("div class='{}'", style), element("b", value_text) + escaped(label_text));
}

std::string table(std::string_view id, std::string_view caption_text,
                  const std::vector<std::vector<std::string>>& rows) {
  std::string html = element("caption", caption_text);
  for (const std::vector<std::string>& row : rows) {
    std::string cells;
    for (const std::string& cell : row) cells += wrap(&row == rows.data() ? "th" : "td", cell);
    html += wrap("tr", cells) + "\n";
  }
  return wrap(fmt::format("table id='{}'", id), html);
}

std::string fact_table(std::string_view caption_text, const Facts& facts) {
  std::string html = element("caption", caption_text);
  for (const auto& [label, value] : facts) {
    html += wrap("tr", element("th", label) + element("td", value)) + "\n";
  }
  return wrap("table class='facts'", html);
}

std::string png_address(std::string_view png) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string address = "data:image/png;base64,";
  for (std::size_t at = 0; at < png.size(); at += 3) {
    const std::string_view group = png.substr(at, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i) {
      bits |= static_cast<unsigned char>(group[i]) << (16 - 8 * i);
    }
    for (std::size_t i = 0; i < 4; ++i) {
      address += i <= group.size() ? kDigits[(bits >> (18 - 6 * i)) % 64] : '=';
    }
  }
  return address;
}

std::string capitalised(std::string text) {
  if (!text.empty()) text[0] = std::toupper(static_cast<unsigned char>(text[0]));
  return text;
}

std::string with_sign(double value, int decimals) {
  std::string digits = fmt::format("{:.{}f}", std::abs(value), decimals);
  if (digits.find_first_not_of("0.") == std::string::npos) return digits;
  return (value < 0 ? "−" : "+") + digits;
}

std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

}  // namespace lagwise::qc
