// Samples as files hold them, to and from floating point. This header needs no Highway.
#pragma once

#include <bit>
#include <cstddef>
#include <span>

#include "cpu/instruction_set.hpp"
#include "lagwise/shape.hpp"

namespace lagwise::cpu {

enum class SampleType {
  ibm32,
  float16,
  float32,
  float64,
  int8,
  int16,
  int24,
  int32,
  int64,
  uint8,
  uint16,
  uint24,
  uint32,
  uint64,
};

struct SampleEncoding {
  SampleType type = SampleType::float32;
  std::endian order = std::endian::native;
};

Index bytes_of(SampleType type);

/// Converts rows of samples. The bytes need no alignment.
class SampleCodec {
 public:
  explicit SampleCodec(SampleEncoding encoding, InstructionSet set = default_instruction_set())
      : encoding_(encoding), set_(set) {}

  /// Each value is the nearest to the stored one, so an IBM word past float32's range is infinite.
  void decode(const std::byte* stored, std::span<float> values) const;
  void decode(const std::byte* stored, std::span<double> values) const;

  /// Floats go to ibm32 or float32, and doubles to float64 too. IBM words are rounded to nearest;
  /// denormals become zero, and values that are not finite become words past float32's range.
  void encode(std::span<const float> values, std::byte* stored) const;
  void encode(std::span<const double> values, std::byte* stored) const;

 private:
  SampleEncoding encoding_;
  InstructionSet set_;
};

bool all_finite(std::span<const float> values, InstructionSet set);
bool all_finite(std::span<const double> values, InstructionSet set);

}  // namespace lagwise::cpu
