// The sample formats of SEG-D and SEG-2, to physical values.
#pragma once

#include <span>
#include <string_view>

#include "cpu/sample_codec.hpp"

namespace lagwise::formats {

/// How samples with exponents of their own are packed.
enum class Packing {
  none,
  segd_binary,    ///< Four exponents and four fractions of 16 bits, in ten bytes.
  sercel_binary,  ///< The same in two's complement.
  seg2_binary,    ///< The same with the exponents in reverse, and integers for fractions.
  quaternary_8,   ///< A sign, a power of 4 and a fraction in one's complement.
  quaternary_16,
  hexadecimal_8,  ///< A sign, a power of 16 and a magnitude.
  hexadecimal_16,
};

struct PackedSamples {
  std::string_view name;
  cpu::SampleEncoding encoding;
  /// With any, only the encoding's byte order counts.
  Packing packing = Packing::none;

  bool is_float64() const { return encoding.type == cpu::SampleType::float64; }
  /// What a row of that many takes.
  Index bytes_of(Index samples) const;
  /// The samples that are stored together. A row can be decoded from any multiple of this.
  Index group() const;

  /// Each value is the stored one times `factor`.
  void decode(const std::byte* stored, double factor, std::span<float> values) const;
  void decode(const std::byte* stored, double factor, std::span<double> values) const;
};

}  // namespace lagwise::formats
