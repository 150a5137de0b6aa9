#include "options/spelling.hpp"

#include <algorithm>

namespace lagwise::options {
namespace {

bool is_declared(std::string_view name, std::span<const OptionGroup> groups) {
  return std::ranges::any_of(groups, [&](const OptionGroup& group) {
    return name.starts_with(group.prefix) &&
           std::ranges::count(group.options, name.substr(group.prefix.size()), &Option::name) > 0;
  });
}

}  // namespace

std::string keyword_of(std::string_view name) {
  std::string keyword(name);
  std::ranges::replace(keyword, '-', '_');
  return keyword;
}

SpelledMessage spell(std::string_view message, Spelling spelling,
                     std::span<const OptionGroup> groups) {
  SpelledMessage spelled;
  for (;;) {
    const std::size_t open = message.find('`');
    const std::size_t close = open == std::string_view::npos ? open : message.find('`', open + 1);
    if (close == std::string_view::npos) break;
    const std::string_view mention = message.substr(open + 1, close - open - 1);
    const std::string_view name = mention.substr(0, mention.find(' '));
    if (!is_declared(name, groups)) {
      spelled.text += message.substr(0, close);
      message.remove_prefix(close);
      continue;
    }
    spelled.text += message.substr(0, open);
    spelled.options.push_back(keyword_of(name));
    if (spelling == Spelling::flags) {
      spelled.text.append("--").append(mention);
    } else {
      spelled.text += spelled.options.back();
      if (name != mention) spelled.text.append("=").append(mention.substr(name.size() + 1));
    }
    message.remove_prefix(close + 1);
  }
  spelled.text += message;
  return spelled;
}

}  // namespace lagwise::options
