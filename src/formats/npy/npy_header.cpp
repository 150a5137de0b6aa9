#include "formats/npy/npy_header.hpp"

#include <charconv>
#include <string_view>

#include "core/fail.hpp"

namespace lagwise::formats::npy {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::string_view kSpace = " \t\r\n";
constexpr Index kLongestHeader = 1 << 16;
constexpr Index kLargestColumnMajorBytes = 128 << 20;

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

[[noreturn]] void fail_damaged(const std::string& name) {
  fail(ErrorCode::bad_data, "{} has a damaged or incomplete npy header; save it again", name);
}

/// What follows `'key':` in the header's Python dictionary.
std::string_view value_of(std::string_view dictionary, std::string_view key,
                          const std::string& name) {
  const std::size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) fail_damaged(name);
  const std::size_t start = dictionary.find_first_not_of(kSpace, colon + 1);
  if (start == std::string_view::npos) fail_damaged(name);
  return dictionary.substr(start);
}

SampleEncoding parse_dtype(std::string_view value, const std::string& name) {
  const std::string_view dtype = value.substr(1, value.find(value.front(), 1) - 1);
  std::string_view code = dtype.substr(dtype.find_first_of("<>=|") == 0 ? 1 : 0);
  if (code == "f" || dtype == "float32") code = "f4";
  if (code == "d" || dtype == "float64") code = "f8";
  for (const SampleFormat& format : sample_formats()) {
    if (code.empty() || code != format.npy_code) continue;
    if (dtype.front() == '>') return {format.type, std::endian::big};
    return {format.type, dtype.front() == '<' ? std::endian::little : std::endian::native};
  }
  fail(
      ErrorCode::bad_data,
      "{}: expected an array of real floats or integers, but its dtype is {:?}; save it as float32",
      name, value.front() == '[' ? "structured" : dtype.substr(0, 16));
}

std::vector<Index> parse_shape(std::string_view value, const std::string& name) {
  if (value.front() != '(' || value.find(')') == std::string_view::npos) fail_damaged(name);
  std::vector<Index> shape;
  for (const char* at = value.data() + 1; *at != ')';) {
    if (*at == ',' || *at == 'L' || kSpace.find(*at) != std::string_view::npos) {
      ++at;
      continue;
    }
    const auto [next, error] =
        std::from_chars(at, value.data() + value.size(), shape.emplace_back());
    if (error != std::errc() || shape.back() < 0) fail_damaged(name);
    at = next;
  }
  return shape;
}

}  // namespace

bool has_signature(ByteInput& input) {
  return as_text(input.peek(0, std::ssize(kMagic))) == kMagic;
}

Header read_header(ByteInput& input) {
  const std::string& name = input.name();
  const auto start = input.peek(0, 12);
  if (start.size() < 12 || !as_text(start).starts_with(kMagic)) {
    fail(ErrorCode::bad_data, "{} does not start as an npy file does; write it with numpy.save",
         name);
  }
  const int version = std::to_integer<int>(start[6]);
  if (version < 1 || version > 3) {
    fail(ErrorCode::bad_data,
         "{} is npy version {}, but only 1 to 3 exist; write it with numpy.save", name, version);
  }
  const Index offset = version == 1 ? 10 : 12;
  Index length = 0;
  for (Index at = offset - 1; at >= 8; --at)
    length = 256 * length + std::to_integer<int>(start[at]);
  if (length > kLongestHeader || input.available(offset, length) < length) fail_damaged(name);
  const std::string dictionary(as_text(input.peek(offset, length)));

  Header file{.encoding = parse_dtype(value_of(dictionary, "descr", name), name),
              .offset = offset + length};
  const std::vector<Index> shape = parse_shape(value_of(dictionary, "shape", name), name);
  if (shape.empty() || shape.size() > 2) {
    fail(ErrorCode::bad_data,
         "{}: expected 1 or 2 axes, but got {}; reshape the array to (traces, samples)", name,
         shape.size());
  }
  file.one_dimensional = shape.size() == 1;
  const Index traces = file.one_dimensional ? 1 : shape.front();
  const Index samples = shape.back();
  if (samples == 0 && traces > 0) fail(ErrorCode::bad_data, "{} is empty: it has no samples", name);
  if (samples > kMostSamples) {
    fail(ErrorCode::limit_exceeded, "{} claims {} samples in a trace, and the limit is {}", name,
         samples, kMostSamples);
  }
  file.traces = traces;
  file.samples = samples;

  const std::string_view is_fortran = value_of(dictionary, "fortran_order", name);
  if (!is_fortran.starts_with("True") && !is_fortran.starts_with("False")) fail_damaged(name);
  file.column_major = traces > 1 && samples > 1 && is_fortran.starts_with("True");
  if (file.column_major && traces > kLargestColumnMajorBytes / file.trace_bytes()) {
    fail(ErrorCode::limit_exceeded,
         "{} is in Fortran order, which cannot be streamed and is limited to {} MiB; save "
         "numpy.ascontiguousarray of it",
         name, kLargestColumnMajorBytes >> 20);
  }
  return file;
}

Bytes make_header(SampleEncoding encoding, Index traces, Index samples, bool one_dimensional) {
  constexpr char kDictionaryBytes = 118;  // the data then start at byte 128
  const std::string dictionary = fmt::format(
      "{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
      encoding.order == std::endian::big ? '>' : '<', format_of(encoding.type).npy_code,
      one_dimensional ? fmt::format("({},)", samples) : fmt::format("({}, {})", traces, samples));
  std::string header(kMagic);
  header += {1, 0, kDictionaryBytes, 0};
  header += fmt::format("{:{}}\n", dictionary, kDictionaryBytes - 1);
  const auto bytes = std::as_bytes(std::span(header));
  return {bytes.begin(), bytes.end()};
}

}  // namespace lagwise::formats::npy
