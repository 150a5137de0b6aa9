// The kinds of sample that SEG-Y, SU and npy hold, with their names and codes.
#pragma once

#include <span>
#include <string_view>

#include "cpu/sample_codec.hpp"
#include "formats/byte_input.hpp"

namespace lagwise::formats {

using cpu::SampleEncoding;
using cpu::SampleType;

struct SampleFormat {
  SampleType type;
  std::string_view name;
  int segy_code;              ///< 0 if SEG-Y lacks it.
  std::string_view npy_code;  ///< Empty if NumPy lacks it.
};

std::span<const SampleFormat> sample_formats();
const SampleFormat& format_of(SampleType type);

/// The most stored bytes that a reader holds at once.
inline constexpr Index kMostReadBytes = 8 << 20;

/// Decodes consecutive samples from `offset`, in pieces of at most that size.
void read_samples(const ByteInput& input, Index offset, SampleEncoding encoding,
                  const Samples& samples, ReadBuffer& buffer);

}  // namespace lagwise::formats
