#include "options/settings.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"

namespace lagwise::options {
namespace {

template <class Number>
std::optional<Number> to_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Takes the unit off a time, and returns what it is worth in the option's own.
double take_unit(std::string_view& text, Unit unit) {
  if ((unit != Unit::seconds && unit != Unit::milliseconds) || !text.ends_with('s')) return 1;
  const bool is_milli = text.ends_with("ms");
  text.remove_suffix(is_milli ? 2 : 1);
  if (is_milli == (unit == Unit::milliseconds)) return 1;
  return is_milli ? 1e-3 : 1e3;
}

std::string describe_range(const Option& option) {
  const auto [lowest, highest, excludes_lowest] = option.range;
  if (option.unit == Unit::fraction) {
    return fmt::format("a fraction {} 1, such as 0.001 for 0.1%",
                       excludes_lowest ? "above 0 and up to" : "from 0 to");
  }
  if (std::isinf(lowest)) return "a number such as 2.5";
  return fmt::format("a number {} {:g}{}{}{}", excludes_lowest ? "above" : "from", lowest,
                     std::isinf(highest) ? "" : fmt::format(" to {:g}", highest),
                     excludes_lowest || !std::isinf(highest) ? "" : " up",
                     option.unit == Unit::seconds        ? ", in seconds"
                     : option.unit == Unit::milliseconds ? ", in milliseconds"
                                                         : "");
}

double parse_number(const Option& option, std::string_view text) {
  const Range& range = option.range;
  if (option.type == Type::integer) {
    constexpr double kExact = 0x1p53;
    return static_cast<double>(to_integer(text, std::llround(std::max(range.lowest, -kExact)),
                                          std::llround(std::min(range.highest, kExact))));
  }
  std::string_view digits = text;
  const double factor = take_unit(digits, option.unit);
  const double value = to_number<double>(digits).value_or(NAN) * factor;
  if (!std::isfinite(value) || value < range.lowest || value > range.highest ||
      (range.excludes_lowest && value == range.lowest)) {
    refuse_value(describe_range(option), text);
  }
  return value;
}

std::optional<int> place_of(std::string_view word, std::string_view words) {
  const std::vector<std::string_view> all = split(words, '|');
  const auto found = std::ranges::find(all, word);
  return found == all.end() ? std::nullopt : std::optional<int>(found - all.begin());
}

Index edit_distance(std::string_view one, std::string_view other) {
  std::vector<Index> row(other.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : one) {
    Index diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const Index replaced = diagonal + (letter == other[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

[[noreturn]] void refuse_unknown(const std::string& given, const std::string& name,
                                 const Declared& declared) {
  constexpr Index kMostSlips = 2;
  std::string advice;
  Index least = kMostSlips + 1;
  for (const auto& [known, option] : declared) {
    const Index distance = edit_distance(name, known);
    if (distance >= least) continue;
    least = distance;
    advice = fmt::format("; did you mean `{}`?", known);
  }
  fail(ErrorCode::invalid_argument, "this job has no option \"{}\"{}", given, advice);
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t at = 0; !text.empty() && at != std::string_view::npos;) {
    const std::size_t end = text.find(separator, at);
    parts.push_back(text.substr(at, end - at));
    at = end == std::string_view::npos ? end : end + 1;
  }
  return parts;
}

void refuse_value(std::string_view expected, std::string_view text) {
  fail(ErrorCode::invalid_argument, "expected {}, but got \"{}\"", expected, text);
}

Index to_integer(std::string_view text, Index lowest, Index highest) {
  const std::optional<Index> value = to_number<Index>(text);
  if (!value || *value < lowest || *value > highest) {
    refuse_value(fmt::format("a whole number from {} to {}", lowest, highest), text);
  }
  return *value;
}

Settings::Value Settings::parse(const Option& option, std::string_view text) {
  Value value{option.type, std::string(text)};
  if (place_of(text, option.words)) return value;
  if (option.type == Type::word) refuse_value(option.words, text);
  if (text.empty()) fail(ErrorCode::invalid_argument, "expected a value, but got none");
  if (option.type == Type::integer || option.type == Type::real) {
    const std::vector<std::string_view> parts = split(text, ':');
    const Index most = std::ranges::count(option.value, ':') + 1;
    if (std::ssize(parts) > most ||
        std::ssize(parts) < most - std::ranges::count(option.value, '[')) {
      refuse_value(option.value, text);
    }
    for (const std::string_view part : parts) value.numbers.push_back(parse_number(option, part));
  }
  if (option.check != nullptr) option.check(text);
  return value;
}

Settings::Settings(std::span<const OptionGroup> groups, const Texts& given) {
  Declared declared;
  for (const OptionGroup& group : groups) {
    for (const Option* option : group.options) {
      declared[group.prefix + std::string(option->name)] = option;
    }
  }
  for (const auto& [key, text] : given) {
    std::string name = key;
    std::ranges::replace(name, '_', '-');
    if (!declared.contains(name)) refuse_unknown(key, name, declared);
    const Option& option = *declared[name];
    try {
      if (option.type == Type::toggle && !place_of(text, "true|1")) {
        if (place_of(text, "false|0")) continue;
        refuse_value("true or false", text);
      }
      values_[name] = parse(option, text);
    } catch (const Error& error) {
      fail(error.code(), "`{}`: {}", name, error.what());
    }
  }
  for (const auto& [name, option] : declared) check_company(name, declared);
}

void Settings::check_company(const std::string& name, const Declared& declared) const {
  const Option& option = *declared.at(name);
  const auto is_given = [this](std::string_view other) { return values_.contains(other); };
  if (!is_given(name)) {
    if (option.is_required) fail(ErrorCode::invalid_argument, "`{}` is required", name);
    return;
  }
  std::vector<std::string_view> needs = split(option.needs, '|');
  std::erase_if(needs, [&](std::string_view other) { return !declared.contains(other); });
  if (!needs.empty() && std::ranges::none_of(needs, is_given)) {
    std::string others;
    for (const std::string_view other : needs) {
      others += fmt::format("{}`{}`", others.empty() ? "" : " or ", other);
    }
    fail(ErrorCode::invalid_argument, "`{}` needs {}", name, others);
  }
  for (const std::string_view other : split(option.excludes, '|')) {
    if (!is_given(other)) continue;
    fail(ErrorCode::invalid_argument, "give either `{}` or `{}`, but not both", name, other);
  }
}

std::optional<Settings::Value> Settings::find(const Option& option) const {
  if (const auto given = values_.find(option.name); given != values_.end()) return given->second;
  if (option.default_value.empty()) return std::nullopt;
  return parse(option, option.default_value);
}

std::vector<double> Settings::numbers(const Option& option) const {
  return find(option).value_or(Value{}).numbers;
}

std::optional<double> Settings::real(const Option& option) const {
  const std::vector<double> all = numbers(option);
  return all.empty() ? std::nullopt : std::optional(all.front());
}

std::optional<Index> Settings::integer(const Option& option) const {
  const std::optional<double> value = real(option);
  return value ? std::optional(static_cast<Index>(*value)) : std::nullopt;
}

std::string Settings::text(const Option& option) const {
  return find(option).value_or(Value{}).text;
}

std::optional<int> Settings::word(const Option& option) const {
  return place_of(text(option), option.words);
}

Settings Settings::section(std::string_view prefix) const {
  Settings part;
  for (const auto& [name, value] : values_) {
    if (name.starts_with(prefix)) part.values_[name.substr(prefix.size())] = value;
  }
  return part;
}

Texts Settings::files(Type type) const {
  Texts paths;
  for (const auto& [name, value] : values_) {
    if (value.type == type) paths[name] = value.text;
  }
  return paths;
}

}  // namespace lagwise::options
