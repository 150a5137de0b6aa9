// What the fuzzers found, each reduced to its cause.
#include <gtest/gtest.h>

#include "formats/segy/header_fields.hpp"
#include "fuzz/targets.hpp"

namespace lagwise::fuzz {
namespace {

namespace segy = formats::segy;

TEST(FuzzTargets, EverySceneOfTheCApiSucceedsUnlessItIsSpoiled) {
  for (char scene = 0; scene < 10; ++scene) {
    for (char choice = 0; choice < 8; ++choice) {
      EXPECT_NO_THROW(check_c_api(scene + std::string(200, choice)));
    }
  }
}

TEST(FuzzFindings, AShortPipeDisprovesATraceHeaderThatClaimsGigabytes) {
  constexpr int kTraceBytes = 2 * segy::kTraceHeaderBytes + 4;
  std::string input(segy::kFileHeaderBytes + kTraceBytes + 2, '\0');
  auto* const bytes = reinterpret_cast<std::byte*>(input.data());
  const segy::HeaderEditor file(bytes, std::endian::big);
  file.set(segy::binary_field::kSamples, 1);
  file.set(segy::binary_field::kFormat, 5);
  file.set(segy::binary_field::kMajorRevision, 2);
  file.set(segy::binary_field::kByteOrder, segy::binary_field::kByteOrderMark);
  file.set(segy::binary_field::kExtraHeaders, 1);
  const segy::HeaderEditor trace(bytes + segy::kFileHeaderBytes, std::endian::big);
  trace.set(segy::trace_field::kLongSamples, 1 << 29);
  EXPECT_NO_THROW(check_reader("segy", input));
}

}  // namespace
}  // namespace lagwise::fuzz
