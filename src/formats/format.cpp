#include "formats/format.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>
#include <mutex>

#include "core/fail.hpp"
#include "formats/file_options.hpp"
#include "formats/foreign_formats.hpp"
#include "formats/system/output_file.hpp"

namespace lagwise::formats {
namespace {

enum class Use { reading, writing };

/// One field of all the formats, joined by "|".
std::string joined(std::string_view Format::* field, Use use) {
  std::string words;
  for (const Format* format : all_formats()) {
    if (use == Use::writing && format->create == nullptr) continue;
    words += fmt::format("{}{}", words.empty() ? "" : "|", format->*field);
  }
  return words;
}

/// The same as "a, b or c".
std::string listed(std::string_view Format::* field, Use use) {
  const std::string all = joined(field, use);
  const std::vector<std::string_view> words = options::split(all, '|');
  std::string list;
  for (const std::string_view& word : words) {
    list += fmt::format("{}{}", list.empty() ? "" : (&word == &words.back() ? " or " : ", "), word);
  }
  return list;
}

const Format* format_with(std::string_view Format::* field, std::string_view word) {
  for (const Format* format : all_formats()) {
    if (std::ranges::count(options::split(format->*field, '|'), word) > 0) return format;
  }
  return nullptr;
}

/// The option with the names of the formats as its words.
const options::Option* with_format_names(const options::Option& option, Use use, bool with_text) {
  static std::mutex mutex;
  static std::map<std::pair<Use, std::string>, options::Option> made;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] =
      made.try_emplace({use, joined(&Format::name, use) + (with_text ? "|text" : "")}, option);
  if (is_new) entry->second.words = entry->first.second;
  return &entry->second;
}

const Format* named_output_format(const WriteOptions& options) {
  const Format* format = options.settings.has(kOutputType)
                             ? format_with(&Format::name, options.settings.text(kOutputType))
                             : format_with(&Format::extensions, extension_of(options.path));
  if (format != nullptr ? format->create != nullptr : is_stream(options.path)) return format;
  fail(ErrorCode::invalid_argument,
       "expected an output name that ends in {}, but got \"{}\"; pass `output-type` {}",
       listed(&Format::extensions, Use::writing), options.path,
       listed(&Format::name, Use::writing));
}

}  // namespace

std::string extension_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension().string();
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return extension;
}

options::OptionGroup reading_options(std::string title, std::string prefix) {
  return {std::move(title),
          {with_format_names(kInputType, Use::reading, !prefix.empty()), &kSampleFormat,
           &kByteOrder, &kSampleByteOrder, &kSamples, &kInterval, &kIgnoreWeighting, &kSalvage},
          std::move(prefix)};
}

options::OptionGroup writing_options(bool with_text) {
  return {"Output",
          {with_format_names(kOutputType, Use::writing, with_text), &kOutputFormat,
           &kOutputByteOrder, &kOverwrite}};
}

void refuse_layout_options(const ReadOptions& options, const std::string& name,
                           std::string_view title) {
  for (const options::Option* option :
       {&kSampleFormat, &kByteOrder, &kSampleByteOrder, &kSamples}) {
    if (!options.settings.has(*option)) continue;
    fail(ErrorCode::invalid_argument, "`{}{}` is for SEG-Y and SU, but {} is {}", options.prefix,
         option->name, name, title);
  }
}

const Format* find_format(ByteInput& input, const ReadOptions& options) {
  if (options.settings.has(kInputType)) {
    return format_with(&Format::name, options.settings.text(kInputType));
  }
  for (const Format* format : all_formats()) {
    if (format->recognises != nullptr && format->recognises(input)) return format;
  }
  if (const Format* named = format_with(&Format::extensions, extension_of(options.path))) {
    return named;
  }
  for (const Format* format : all_formats()) {
    if (format->resembles != nullptr && format->resembles(input)) return format;
  }
  return nullptr;
}

std::unique_ptr<Source> open_source(const ReadOptions& options, const Warn& warn) {
  return open_source(std::make_unique<ByteInput>(options.path), options, warn);
}

std::unique_ptr<Source> open_source(std::unique_ptr<ByteInput> input, const ReadOptions& options,
                                    const Warn& warn) {
  const std::optional<std::string> foreign = foreign_format_message(*input);
  if (const Format* format = find_format(*input, options)) {
    if (input->available(0, 1) == 0) {
      fail(ErrorCode::bad_data, "{} is empty; check the step that should have written it",
           input->name());
    }
    try {
      return format->open(std::move(input), options, warn);
    } catch (const Error& error) {
      if (!foreign || error.code() == ErrorCode::io_failure) throw;
    }
  }
  if (foreign) throw Error(ErrorCode::bad_data, *foreign);
  fail(ErrorCode::invalid_argument,
       "expected a name that ends in {}, but got \"{}\"; pass `{}input-type` {}",
       listed(&Format::extensions, Use::reading), options.path, options.prefix,
       listed(&Format::name, Use::reading));
}

const Format& output_format(const WriteOptions& options, const Description* source) {
  const Format* format = named_output_format(options);
  if (format == nullptr && source != nullptr) format = format_with(&Format::name, source->format);
  if (format == nullptr || format->create == nullptr) format = all_formats().front();
  if (options.settings.text(kOutputFormat) == "ibm" && format->name != "segy") {
    fail(ErrorCode::invalid_argument,
         "only SEG-Y holds IBM samples, but the output is {}; leave out `output-format ibm`",
         format->name);
  }
  if (options.settings.has(kTextHeader) && format->name != "segy") {
    fail(ErrorCode::invalid_argument,
         "only SEG-Y has a text header, but the output is {}; leave out `text-header`",
         format->name);
  }
  return *format;
}

void check_output(const WriteOptions& options) { output_format(options, nullptr); }

}  // namespace lagwise::formats
