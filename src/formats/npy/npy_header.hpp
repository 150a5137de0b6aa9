#pragma once

#include "formats/stored_samples.hpp"

namespace lagwise::formats::npy {

struct Header {
  SampleEncoding encoding;
  Index traces = 0;
  Index samples = 0;
  bool one_dimensional = false;
  bool column_major = false;
  /// Where the array starts.
  Index offset = 0;

  Index trace_bytes() const { return samples * cpu::bytes_of(encoding.type); }
};

bool has_signature(ByteInput& input);
Header read_header(ByteInput& input);

/// For a row-major array. Its size does not depend on the shape, so it can be rewritten.
Bytes make_header(SampleEncoding encoding, Index traces, Index samples, bool one_dimensional);

}  // namespace lagwise::formats::npy
