// Messages name an option in backticks, with any value after a space: "pass `sample-format ibm`".
// Each front end writes that as its users type it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "options/option.hpp"

namespace lagwise::options {

enum class Spelling {
  flags,     ///< --sample-format ibm
  keywords,  ///< sample_format=ibm
};

struct SpelledMessage {
  std::string text;
  /// The options that it names, as keywords.
  std::vector<std::string> options;
};

/// Backticks round anything but an option of `groups` are left alone: they are the user's text.
SpelledMessage spell(std::string_view message, Spelling spelling,
                     std::span<const OptionGroup> groups);

/// "sample-format" as "sample_format".
std::string keyword_of(std::string_view name);

}  // namespace lagwise::options
