// The kinds of file and of sample, with their names and codes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cpu/sample_codec.hpp"

namespace lagwise::io {

using cpu::SampleEncoding;
using cpu::SampleType;

/// The most samples in a trace, a pilot or a window of lags.
inline constexpr Index kMostSamples = Index{1} << 30;

/// Text is for pilots only.
enum class FileType { segy, su, npy, text };

std::string_view name_of(FileType type);

/// What the extension says, in any letter case.
std::optional<FileType> file_type_of(const std::string& path);

struct SampleFormat {
  SampleType type;
  std::string_view name;
  int segy_code;              ///< 0 if SEG-Y lacks it.
  std::string_view npy_code;  ///< Empty if NumPy lacks it.
};

std::span<const SampleFormat> sample_formats();
const SampleFormat& format_of(SampleType type);

}  // namespace lagwise::io
