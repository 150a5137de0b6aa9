#include "io/formats.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

namespace lagwise::io {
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

std::string_view name_of(FileType type) {
  constexpr std::string_view kNames[] = {"segy", "su", "npy", "text"};
  return kNames[static_cast<int>(type)];
}

std::optional<FileType> file_type_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension().string();
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  if (extension == ".sgy" || extension == ".segy" || extension == ".seg") return FileType::segy;
  if (extension == ".su") return FileType::su;
  if (extension == ".npy") return FileType::npy;
  if (extension == ".txt" || extension == ".csv" || extension == ".tsv") return FileType::text;
  return std::nullopt;
}

std::span<const SampleFormat> sample_formats() { return kSampleFormats; }

const SampleFormat& format_of(SampleType type) {
  return *std::ranges::find(kSampleFormats, type, &SampleFormat::type);
}

}  // namespace lagwise::io
