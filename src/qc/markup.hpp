// Pieces of HTML. A parameter called `text` is escaped here, and one called `html` is not.
#pragma once

#include <string>
#include <string_view>

#include "survey/findings.hpp"

namespace lagwise::qc {

/// Safe in an element or a quoted attribute. Control codes and broken UTF-8 become U+FFFD.
std::string escaped(std::string_view text);

/// `tag` may go on with attributes.
std::string wrap(std::string_view tag, std::string_view html);
std::string element(std::string_view tag, std::string_view text);

std::string section(std::string_view id, std::string_view heading_text, std::string_view html);

/// A headline figure. `style` is "good", "warn", "bad" or nothing.
std::string tile(std::string_view value_text, std::string_view label_text,
                 std::string_view style = "");

/// The first row holds the headings. Cells are HTML.
std::string table(std::string_view id, std::string_view caption_text,
                  const std::vector<std::vector<std::string>>& rows);

std::string fact_table(std::string_view caption_text, const Facts& facts);

std::string png_address(std::string_view png);

using survey::grouped;
std::string capitalised(std::string text);
/// Such as "+1.5", "−1.5" or "0.0".
std::string with_sign(double value, int decimals);
/// "1 trace" or "1,200 traces".
std::string counted(Index count, std::string_view noun);

}  // namespace lagwise::qc
