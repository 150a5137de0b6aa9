#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lagwise/shape.hpp"
#include "options/option.hpp"

namespace lagwise::options {

/// Names with their values as text. A toggle is "true" or "false".
using Texts = std::map<std::string, std::string>;

std::vector<std::string_view> split(std::string_view text, char separator);

/// Each throws a usage error that says what it expected.
[[noreturn]] void refuse_value(std::string_view expected, std::string_view text);
Index to_integer(std::string_view text, Index lowest, Index highest);

using Declared = std::map<std::string, const Option*, std::less<>>;

/// The options that a user gave, checked against their declarations.
class Settings {
 public:
  Settings() = default;
  /// Names may have underscores for dashes. Throws a usage error for one that is unknown, for a
  /// bad value, and for options that do not go together.
  Settings(std::span<const OptionGroup> groups, const Texts& given);

  /// Whether it was given, and for a toggle, as true.
  bool has(const Option& option) const { return values_.contains(option.name); }

  /// The value or its default, in the option's unit. Nothing if it has neither, or is a word.
  std::optional<double> real(const Option& option) const;
  std::optional<Index> integer(const Option& option) const;
  /// All the parts of a value such as "0.5:3".
  std::vector<double> numbers(const Option& option) const;
  /// Empty if it has no value.
  std::string text(const Option& option) const;
  /// The value's place among the option's words.
  std::optional<int> word(const Option& option) const;

  /// Those of a group with this prefix, under their plain names.
  Settings section(std::string_view prefix) const;
  /// The names of the files of one type, by their options' names.
  Texts files(Type type) const;

 private:
  struct Value {
    Type type;
    std::string text;
    std::vector<double> numbers;
  };

  static Value parse(const Option& option, std::string_view text);
  std::optional<Value> find(const Option& option) const;
  void check_company(const std::string& name, const Declared& declared) const;

  std::map<std::string, Value, std::less<>> values_;
};

}  // namespace lagwise::options
