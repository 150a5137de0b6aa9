// The list of formats, and the opening of a file in any of them.
#pragma once

#include <memory>
#include <string_view>

#include "formats/byte_input.hpp"
#include "options/settings.hpp"

namespace lagwise::formats {

/// The path that stands for standard input or output.
inline constexpr std::string_view kStandardStream = "-";

/// A file to read, and what the user says about it in place of its name and headers.
struct ReadOptions {
  std::string path;
  /// Those of `reading_options`, under their plain names.
  options::Settings settings;
  /// How messages start the names of those options: "sweep-" for a pilot.
  std::string prefix;
};

/// A file to write, as the user asked for it.
struct WriteOptions {
  std::string path;
  /// Those of `writing_options`.
  options::Settings settings;
  bool overwrite = false;
};

class Encoder;
struct OutputDescription;

struct Format {
  /// As `input-type` and `output-type` have it, such as "segy".
  std::string_view name;
  /// As messages have it, such as "SEG-Y".
  std::string_view title;
  /// In small letters, such as ".sgy|.segy".
  std::string_view extensions;
  /// Whether the content is certainly of this format, whatever the file's name. Null if it has no
  /// such signature.
  bool (*recognises)(ByteInput& input) = nullptr;
  std::unique_ptr<Source> (*open)(std::unique_ptr<ByteInput> input, const ReadOptions& options,
                                  const Warn& warn) = nullptr;
  /// Null if it cannot be written.
  std::unique_ptr<Encoder> (*create)(const WriteOptions& options, const OutputDescription& output,
                                     const Warn& warn) = nullptr;
  /// For a format with no signature: whether content whose name tells nothing is likely to be it.
  bool (*resembles)(ByteInput& input) = nullptr;
};

std::vector<const Format*>& all_formats();

inline constexpr options::Option kSalvage{
    .name = "salvage", .help = "Take the whole traces of a file that is cut short or padded"};
inline constexpr options::Option kOverwrite{.name = "overwrite",
                                            .help = "Replace outputs that exist"};

/// input-type, sample-format, byte-order, samples, interval, salvage and the like. With a prefix
/// they are a pilot's, whose type may be text.
options::OptionGroup reading_options(std::string title, std::string prefix = "");
/// output-type, output-format, overwrite and the like.
options::OptionGroup writing_options(bool with_text = false);

/// Takes the format from the user's word, else the content, else the extension. Throws if it is
/// none of ours, and names it if it is well known.
std::unique_ptr<Source> open_source(const ReadOptions& options, const Warn& warn);

/// The two halves of that. The format is null if it is none of ours, or if the user says text.
const Format* find_format(ByteInput& input, const ReadOptions& options);
std::unique_ptr<Source> open_source(std::unique_ptr<ByteInput> input, const ReadOptions& options,
                                    const Warn& warn);

/// A pilot's file: as `open_source`, but what is in none of the formats is read as text, and gives
/// one trace. `trace_interval_us` settles the unit of a time column that has no title.
std::unique_ptr<Source> open_pilot_source(const ReadOptions& options,
                                          std::optional<double> trace_interval_us,
                                          const Warn& warn);

/// Throws a usage error for what is wrong with an output's name or options, without opening it.
void check_output(const WriteOptions& options);

/// By the user's word, else the extension. A stream with neither takes the format of `source`, or
/// SEG-Y if that cannot be written.
const Format& output_format(const WriteOptions& options, const Description* source);

/// The path's extension in small letters, with its dot.
std::string extension_of(const std::string& path);

}  // namespace lagwise::formats
