#pragma once

#include <cstdint>

namespace lagwise::cpu {

/// Treats denormal numbers as zero on this thread for one scope, and then restores the caller's
/// floating-point mode. Many processors are a hundred times slower on them.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  std::uint64_t callers_mode_;
};

}  // namespace lagwise::cpu
