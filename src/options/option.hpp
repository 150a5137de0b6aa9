// An option of the file job. Flags, keywords, key/value pairs and the manual all come from these.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace lagwise::options {

enum class Type {
  toggle,
  integer,
  real,
  word,    ///< One of `words`.
  text,    ///< Whatever `check` accepts.
  input,   ///< The name of a file that is read.
  output,  ///< The name of a file that is written.
};

/// A time may also be given with its own unit, as 4s or 500ms.
enum class Unit { none, seconds, milliseconds, samples, hertz, degrees, fraction };

struct Range {
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
  bool excludes_lowest = false;
};

inline constexpr Range kPositive{.lowest = 0, .excludes_lowest = true};
inline constexpr Range kNotNegative{.lowest = 0};
inline constexpr Range kFraction{0, 1};

struct Option {
  std::string_view name;
  /// What help shows for the value, such as "SECONDS". Numbers that are joined by colons, such as
  /// "T0:T1", are that many; a part in brackets, as in "START[:END]", may be left out.
  std::string_view value;
  std::string_view help;
  Type type = Type::toggle;
  Unit unit = Unit::none;
  Range range;
  /// As a user would type it.
  std::string_view default_value;
  /// "none|norm|energy". A number may have words too, which stand in its place.
  std::string_view words;
  /// The names of other options, joined by "|". One of `needs` must be given, if the command has
  /// any of them, and none of `excludes`.
  std::string_view needs;
  std::string_view excludes;
  bool is_required = false;
  /// Throws a usage error that says what it expected.
  void (*check)(std::string_view text) = nullptr;
};

/// One section of a command's help.
struct OptionGroup {
  std::string title;
  std::vector<const Option*> options;
  /// Goes before each name, so that one declaration serves both the input and the pilot.
  std::string prefix;
};

}  // namespace lagwise::options
