#include "formats/foreign_formats.hpp"

#include <fmt/format.h>

#include <string_view>

namespace lagwise::formats {
namespace {

using namespace std::string_view_literals;

struct Foreign {
  std::string_view signature;
  std::string_view what;
  std::string_view advice;
  Index offset = 0;
};

constexpr std::string_view kSaveAsNpy = "load its traces in Python, and write them with numpy.save";

constexpr Foreign kForeign[] = {
    {"\x1f\x8b\x08", "compressed with gzip", "unpack it first, with gzip -dc < FILE > NEW"},
    {"BZh", "compressed with bzip2", "unpack it first, with bzip2 -dc < FILE > NEW"},
    {"\xfd\x37zXZ", "compressed with xz", "unpack it first, with xz -dc < FILE > NEW"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd", "unpack it first, with zstd -dc < FILE > NEW"},
    {"PK\x03\x04", "a zip archive, as npz files and workbooks are too",
     "unpack it with unzip, or save a workbook as CSV"},
    {"7z\xbc\xaf\x27\x1c", "a 7z archive", "unpack it first, with 7z x FILE"},
    {"Rar!\x1a\x07", "a RAR archive", "unpack it first, with unrar x FILE"},
    {"ustar", "a tar archive", "unpack it first, with tar -xf FILE", 257},
    {"\x89HDF\r\n\x1a\n", "HDF5", "load its traces with h5py, and write them with numpy.save"},
    {"MATLAB ", "a MATLAB file", kSaveAsNpy},
    {"CDF\x01", "NetCDF", kSaveAsNpy},
    {"CDF\x02", "NetCDF", kSaveAsNpy},
    {"TDSm", "TDMS", kSaveAsNpy},
    {"PAR1", "Parquet", kSaveAsNpy},
    {"WAVE", "a WAV file", kSaveAsNpy, 8},
    {"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an Office document", "save a workbook as CSV"},
    {"%PDF-", "a PDF document", "check the file's name"},
    {"\x89PNG", "a PNG picture", "check the file's name"},
    {"<!DOCTYPE html", "a web page", "download the file again"},
    {"<!doctype html", "a web page", "download the file again"},
    {"<html", "a web page", "download the file again"},
    {"version https://git-lfs", "a Git LFS pointer", "fetch the file itself, with git lfs pull"},
    {"\0\5\x16\7"sv, "a macOS resource file", "leave out the files whose names start with ._"},
};

}  // namespace

std::optional<std::string> foreign_format_message(ByteInput& input) {
  for (const Foreign& format : kForeign) {
    const auto bytes = input.peek(format.offset, std::ssize(format.signature));
    if (std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()) ==
        format.signature) {
      return fmt::format("{} is {}; {}", input.name(), format.what, format.advice);
    }
  }
  return std::nullopt;
}

}  // namespace lagwise::formats
