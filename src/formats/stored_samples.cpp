#include "formats/stored_samples.hpp"

#include <algorithm>

namespace lagwise::formats {
namespace {

constexpr SampleFormat kSampleFormats[] = {
    {SampleType::ibm32, "ibm", 1, ""},        {SampleType::float32, "ieee", 5, "f4"},
    {SampleType::float64, "ieee64", 6, "f8"}, {SampleType::float16, "ieee16", 0, "f2"},
    {SampleType::int8, "int8", 8, "i1"},      {SampleType::int16, "int16", 3, "i2"},
    {SampleType::int24, "int24", 7, ""},      {SampleType::int32, "int32", 2, "i4"},
    {SampleType::int64, "int64", 9, "i8"},    {SampleType::uint8, "uint8", 16, "u1"},
    {SampleType::uint16, "uint16", 11, "u2"}, {SampleType::uint24, "uint24", 15, ""},
    {SampleType::uint32, "uint32", 10, "u4"}, {SampleType::uint64, "uint64", 12, "u8"},
};

}  // namespace

std::span<const SampleFormat> sample_formats() { return kSampleFormats; }

const SampleFormat& format_of(SampleType type) {
  return *std::ranges::find(kSampleFormats, type, &SampleFormat::type);
}

void read_samples(const ByteInput& input, Index offset, SampleEncoding encoding,
                  const Samples& samples, ReadBuffer& buffer) {
  const cpu::SampleCodec codec(encoding);
  const Index width = cpu::bytes_of(encoding.type);
  std::visit(
      [&](auto rest) {
        while (!rest.empty()) {
          const Index count = std::min<Index>(std::ssize(rest), kMostReadBytes / width);
          codec.decode(input.read(offset, count * width, buffer).data(), rest.first(count));
          rest = rest.subspan(count);
          offset += count * width;
        }
      },
      samples);
}

}  // namespace lagwise::formats
