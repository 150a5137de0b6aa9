// Compiled once for each fuzzer, with FUZZ_TARGET holding its name.
#include <cstdint>

#include "fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  if constexpr (std::string_view(FUZZ_TARGET) == "c_api") {
    lagwise::fuzz::check_c_api(input);
  } else {
    lagwise::fuzz::check_reader(FUZZ_TARGET, input);
  }
  return 0;
}
