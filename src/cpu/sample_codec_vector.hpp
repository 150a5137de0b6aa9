// The conversions that have vector code: those between float and the common sample types.
#pragma once

#include "cpu/sample_codec.hpp"

namespace lagwise::cpu {

/// Returns false, having done nothing, unless the type is ibm32, float32, int32 or int16.
bool decode_vectors(InstructionSet set, SampleEncoding encoding, const std::byte* stored,
                    std::span<float> values);

/// The type is ibm32 or float32.
void encode_vectors(InstructionSet set, SampleEncoding encoding, std::span<const float> values,
                    std::byte* stored);

}  // namespace lagwise::cpu
