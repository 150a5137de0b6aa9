// What a user may say about a file, in place of its name and headers.
#pragma once

#include <bit>
#include <optional>

#include "formats/format.hpp"

namespace lagwise::formats {

/// The words of these two come from the list of formats, so read them with `Settings::text`.
inline constexpr options::Option kInputType{
    .name = "input-type", .help = "For a pipe or an odd name", .type = options::Type::word};
inline constexpr options::Option kOutputType{
    .name = "output-type", .help = "For a pipe or an odd name", .type = options::Type::word};

inline constexpr options::Option kSampleFormat{
    .name = "sample-format",
    .help = "How SEG-Y or SU stores its samples",
    .type = options::Type::word,
    .words =
        "ibm|ieee|ieee64|ieee16|int8|int16|int24|int32|int64|uint8|uint16|uint24|uint32|uint64"};
inline constexpr options::Option kByteOrder{.name = "byte-order",
                                            .help = "Of headers and samples",
                                            .type = options::Type::word,
                                            .words = "big|little"};
inline constexpr options::Option kSampleByteOrder{
    .name = "sample-byte-order",
    .help = "Of the samples, where it is not that of the headers",
    .type = options::Type::word,
    .words = "big|little"};
inline constexpr options::Option kSamples{.name = "samples",
                                          .value = "N",
                                          .help = "The samples in every trace",
                                          .type = options::Type::integer,
                                          .unit = options::Unit::samples,
                                          .range = {1, kMostSamples}};
inline constexpr options::Option kInterval{.name = "interval",
                                           .value = "MS",
                                           .help = "The sample interval",
                                           .type = options::Type::real,
                                           .unit = options::Unit::milliseconds,
                                           .range = options::kPositive};
inline constexpr options::Option kIgnoreWeighting{
    .name = "ignore-weighting", .help = "Take SEG-Y's integer samples as they are stored"};

inline constexpr options::Option kOutputFormat{.name = "output-format",
                                               .help = "SEG-Y's samples",
                                               .type = options::Type::word,
                                               .default_value = "ieee",
                                               .words = "ieee|ibm"};
inline constexpr options::Option kOutputByteOrder{
    .name = "output-byte-order",
    .help = "By default SEG-Y keeps a SEG-Y input's, else big; SU and npy have this machine's",
    .type = options::Type::word,
    .words = "big|little"};
inline constexpr options::Option kTextHeader{
    .name = "text-header",
    .value = "FILE",
    .help = "Its lines replace the input's in SEG-Y's text header, and the history follows",
    .type = options::Type::input};

/// The user's `interval`, in microseconds.
inline std::optional<double> given_interval_us(const ReadOptions& options) {
  const std::optional<double> milliseconds = options.settings.real(kInterval);
  return milliseconds ? std::optional(*milliseconds * 1000) : std::nullopt;
}

inline std::optional<std::endian> given_order(const options::Settings& settings,
                                              const options::Option& option) {
  if (!settings.has(option)) return std::nullopt;
  return settings.text(option) == "big" ? std::endian::big : std::endian::little;
}

/// For a format that says all this itself: throws a usage error if the user gave `sample-format`,
/// `byte-order`, `sample-byte-order` or `samples`.
void refuse_layout_options(const ReadOptions& options, const std::string& name,
                           std::string_view title);

}  // namespace lagwise::formats
